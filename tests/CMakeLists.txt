find_package(GTest REQUIRED)

# Tests spend their time in the product, so compiling them quickly matters more.
add_compile_options(-O0)

add_layer(test_support support PUBLIC piecefs_gc GTest::gmock)
target_compile_definitions(test_support PRIVATE
  PIECEFS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PIECEFS_COMMAND="$<TARGET_FILE:piecefs>")
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <filesystem> <fmt/format.h>)

# Each directory is one test program.
function(add_suite directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cc)
  add_executable(${directory}_tests ${sources})
  target_link_libraries(${directory}_tests PRIVATE test_support ${ARGN})
  target_precompile_headers(${directory}_tests PRIVATE <gmock/gmock.h> <filesystem> <fmt/format.h>)
  add_dependencies(${directory}_tests piecefs)
  gtest_discover_tests(${directory}_tests PROPERTIES TIMEOUT 300)
endfunction()

add_suite(gc)
add_suite(filter_commands)
