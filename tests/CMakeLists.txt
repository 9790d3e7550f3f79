find_package(GTest REQUIRED)

# Tests spend their time in the product, so compiling them quickly matters more.
add_compile_options(-O0)

add_layer(test_support support PUBLIC piecefs_gc GTest::gmock)
set_source_files_properties(support/support.cc PROPERTIES COMPILE_DEFINITIONS
  "PIECEFS_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";PIECEFS_COMMAND=\"${PROJECT_BINARY_DIR}/piecefs\"")
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <chrono> <filesystem> <future> <random> <ranges>
                          <fmt/format.h>)

# Each directory that has tests is one test program.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
list(REMOVE_ITEM suites support)
foreach(suite ${suites})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cc)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE test_support piecefs_cli)
  target_precompile_headers(${suite}_tests REUSE_FROM test_support)
  unite_by_directory(${suite}_tests)
  add_dependencies(${suite}_tests piecefs)
  gtest_discover_tests(${suite}_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endforeach()
