cmake_minimum_required(VERSION 4.4)
project(piecefs VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "piecefs needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Set CXX, and use a new build directory.")
endif()
# The index is mapped into memory whole, and file offsets travel in size_t.
if(CMAKE_SIZEOF_VOID_P LESS 8)
  message(FATAL_ERROR "piecefs needs a 64-bit system, and this compiler builds 32-bit programs.")
endif()

option(PIECEFS_TESTS "Build the tests and the benchmark" OFF)
option(PIECEFS_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each directory as one unit")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# There are no modules, and looking for them would turn unity builds off.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${PIECEFS_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3>=3.14)
pkg_check_modules(lmdb REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Library headers are most of the time that a build takes, so each directory reads them once.
function(unite_by_directory target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# One library for each layer. A layer links only what it may use.
function(add_layer name directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cc)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} ${ARGN})
  unite_by_directory(${name})
endfunction()

add_layer(piecefs_util util PUBLIC fmt::fmt Threads::Threads
          PRIVATE OpenSSL::Crypto spdlog::spdlog PkgConfig::utf8proc PkgConfig::xxhash)
add_layer(piecefs_gc gc PUBLIC piecefs_util PRIVATE PkgConfig::utf8proc PkgConfig::xxhash)
add_layer(piecefs_store fs/store PUBLIC piecefs_gc PRIVATE PkgConfig::lmdb)
add_layer(piecefs_admin fs/admin PUBLIC piecefs_store)
add_layer(piecefs_sync fs/sync PUBLIC piecefs_store)
add_layer(piecefs_tree fs/tree PUBLIC piecefs_admin piecefs_sync)
add_layer(piecefs_fuse fs/fuse PUBLIC piecefs_tree PRIVATE PkgConfig::fuse)
add_layer(piecefs_daemon fs/daemon PUBLIC piecefs_fuse PRIVATE PkgConfig::systemd)
add_layer(piecefs_cli tools/cli PUBLIC piecefs_daemon)
target_compile_definitions(piecefs_cli PRIVATE PIECEFS_VERSION="${PROJECT_VERSION}")

# Each directory would otherwise spend seconds on these.
target_precompile_headers(piecefs_store PRIVATE <algorithm> <chrono> <condition_variable> <filesystem>
  <functional> <list> <map> <memory> <mutex> <ranges> <set> <shared_mutex> <thread> <unordered_map>
  <fmt/format.h>)
foreach(layer admin sync tree fuse daemon cli)
  target_precompile_headers(piecefs_${layer} REUSE_FROM piecefs_store)
endforeach()

add_executable(piecefs tools/main.cc tools/commands.cc)
target_link_libraries(piecefs PRIVATE piecefs_cli)
# The machine that runs the package may have an older C++ runtime than the compiler's.
target_link_options(piecefs PRIVATE -static-libstdc++ -static-libgcc)
add_subdirectory(tools/packaging)

file(GLOB bench_sources CONFIGURE_DEPENDS tools/bench/*.cc)
add_executable(piecefs-bench EXCLUDE_FROM_ALL ${bench_sources})
target_link_libraries(piecefs-bench PRIVATE piecefs_cli)
add_dependencies(piecefs-bench piecefs)

if(PIECEFS_TESTS)
  set_target_properties(piecefs-bench PROPERTIES EXCLUDE_FROM_ALL OFF)
  enable_testing()
  add_subdirectory(tests)
endif()
