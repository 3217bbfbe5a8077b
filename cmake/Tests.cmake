# tests/*/test_NAME.c is the cmocka program test_NAME. The test_*.py files of tests/FOLDER are the
# pytest run pytest_FOLDER. tests/*/fuzz_NAME.c is the libFuzzer program fuzz_NAME.

enable_language(CXX)

set(WEFT_TEST_CACHE "${PROJECT_BINARY_DIR}/cache" CACHE PATH "Where tests keep compiled kernels")
set(weft_test_environment "WEFT_BUILD_DIR=set:${PROJECT_BINARY_DIR}"
                          "XDG_CACHE_HOME=set:${WEFT_TEST_CACHE}")
# The lavapipe that was fetched for the tests is their device, unless WEFT_DEVICE names another.
if(weft_vulkan_loader)
  list(APPEND weft_test_environment "WEFT_DEVICE=string_prepend:webgpu,")
endif()
if(WEFT_SANITIZE)
  list(APPEND weft_test_environment "UBSAN_OPTIONS=set:print_stacktrace=1"
       "LSAN_OPTIONS=set:print_suppressions=0:suppressions=${PROJECT_SOURCE_DIR}/tests/support/leaks.txt")
endif()

function(weft_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${weft_test_environment}"
                                          TIMEOUT 900)
endfunction()

file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
weft_embed(support tests/lang/*.wk)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC tests)
target_include_directories(test_support SYSTEM PUBLIC "${CMOCKA_INCLUDE_DIR}")
target_link_libraries(test_support PUBLIC weft_internal "${CMOCKA_LIBRARY}")

file(GLOB tests CONFIGURE_DEPENDS tests/*/test_*.c tests/*/test_*.cpp)
if(NOT weft_cpu_found)
  list(FILTER tests EXCLUDE REGEX /tests/cpu/)
endif()
foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  weft_add_test(${name} ${name})
endforeach()

if(WEFT_FUZZ)
  file(GLOB fuzzers CONFIGURE_DEPENDS tests/*/fuzz_*.c)
  foreach(source IN LISTS fuzzers)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE weft_internal)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

if(WEFT_PYTHON)
  file(GLOB folders CONFIGURE_DEPENDS tests/*/test_*.py)
  list(TRANSFORM folders REPLACE "/[^/]+$" "")
  list(REMOVE_DUPLICATES folders)
  if(NOT weft_cpu_found)
    list(FILTER folders EXCLUDE REGEX /tests/cpu$)
  endif()
  foreach(folder IN LISTS folders)
    get_filename_component(name "${folder}" NAME)
    weft_add_test(pytest_${name} "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${folder}")
    # The folders with most files take longest, and so start first.
    file(GLOB files "${folder}/test_*.py")
    list(LENGTH files count)
    set_tests_properties(pytest_${name} PROPERTIES COST ${count})
    set_property(TEST pytest_${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION
                 "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python")
    # NumPy would load the system's C++ library first, which can be too old for this lavapipe.
    if(weft_vulkan_loader)
      set_property(TEST pytest_${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION
                   "LD_PRELOAD=path_list_prepend:${WEFT_DEPS_DIR}/lib/libstdc++.so.6")
    endif()
  endforeach()
endif()

weft_add_subfolders(tests)
