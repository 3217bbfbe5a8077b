# Compiler and linker settings for everything in this project.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow)

if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()
if(WEFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Recording an operation takes tens of nanoseconds, so calls between the library's own functions
# and thread-local access must not go through the dynamic linker's tables.
if(NOT APPLE)
  set(weft_compile_options -fno-semantic-interposition -fno-plt)
  set(weft_link_options LINKER:-Bsymbolic-functions
                        "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  # Thread-exit handlers and the drivers' threads outlive a dlclose.
  list(APPEND weft_link_options LINKER:-z,nodelete)

  # Before 2.40, glibc's x86-64 TLS descriptors clobber vector registers on a thread's first access
  # to a library that dlopen loaded (its bug 31372).
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS -mtls-dialect=gnu2)
  check_c_source_compiles("
    #include <features.h>
    _Static_assert(__GLIBC_PREREQ(2, 40), \"\");
    int main(void) { return 0; }" WEFT_HAS_SAFE_TLS_DESCRIPTORS)
  unset(CMAKE_REQUIRED_FLAGS)
  if(WEFT_HAS_SAFE_TLS_DESCRIPTORS)
    list(APPEND weft_compile_options -mtls-dialect=gnu2)
  endif()
endif()

# The objects hold machine code too, so that the many test programs link without a second compile.
if(WEFT_LTO AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND weft_compile_options -flto=auto -ffat-lto-objects)
  list(APPEND weft_link_options -flto=auto)
  set(weft_static_link_options -fno-lto)
endif()
