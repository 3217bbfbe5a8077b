cmake_minimum_required(VERSION 3.21)
project(weft VERSION 0.1.0 DESCRIPTION "NumPy for C, on any GPU" LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow)

find_package(Threads REQUIRED)
find_path(WGPU_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu REQUIRED)
find_path(WEBGPU_INCLUDE_DIR webgpu.h PATH_SUFFIXES webgpu REQUIRED)
find_library(WGPU_LIBRARY wgpu_native REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/mpi/")
if(NOT CUDA_INCLUDE_DIR)
  message(STATUS "No CUDA headers were found: building without the CUDA back end")
  list(FILTER sources EXCLUDE REGEX "/src/device/cuda/")
endif()

# src/**/NAME.EXT becomes `const char EXT_NAME[]`.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS src/*.wk src/*.wgsl src/*.cuh)
foreach(input IN LISTS embedded)
  string(REGEX REPLACE ".*/([^/]+)\\.([a-z]+)$" "\\2_\\1" name "${input}")
  set(output "${PROJECT_BINARY_DIR}/embedded/${name}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}" "-DNAME=${name}" -P
            "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    DEPENDS "${input}" cmake/Embed.cmake)
  list(APPEND sources "${output}")
endforeach()

# The static form lets tests reach the layers inside.
add_library(weft_internal STATIC ${sources})
target_include_directories(weft_internal PUBLIC include src)
target_include_directories(weft_internal SYSTEM PUBLIC
  "${WGPU_INCLUDE_DIR}" "${WEBGPU_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(weft_internal PUBLIC
  "${WGPU_LIBRARY}" "${JANSSON_LIBRARY}" "${ZIP_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} m)
if(CUDA_INCLUDE_DIR)
  target_include_directories(weft_internal SYSTEM PUBLIC "${CUDA_INCLUDE_DIR}")
  target_compile_definitions(weft_internal PUBLIC WEFT_WITH_CUDA)
endif()

enable_testing()
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC tests)
target_link_libraries(test_support PUBLIC weft_internal "${CMOCKA_LIBRARY}")
file(GLOB tests CONFIGURE_DEPENDS tests/*/test_*.c tests/*/test_*.cpp)
foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
