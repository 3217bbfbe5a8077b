# A folder src/device/NAME with a backend.cmake is a back end, and WEFT_<NAME>=OFF leaves it out.
#
# That file calls weft_declare_backend, and defines the macro weft_find_NAME, which sets
# weft_NAME_found if the back end can be built, and any weft_NAME_includes and weft_NAME_libraries.
# The folder's sources define `NAME_backend`; where it is left out, its absent.c alone does.

# A lower RANK is tried first.
function(weft_declare_backend name)
  cmake_parse_arguments(arg "" "RANK;HELP" "" ${ARGN})
  string(TOUPPER ${name} upper)
  option(WEFT_${upper} "${arg_HELP}" ON)
  set(weft_backends ${weft_backends} ${arg_RANK}:${name} PARENT_SCOPE)
endfunction()

set(weft_backends "")
file(GLOB declarations CONFIGURE_DEPENDS src/device/*/backend.cmake)
foreach(declaration IN LISTS declarations)
  include("${declaration}")
endforeach()
list(SORT weft_backends COMPARE NATURAL)
list(TRANSFORM weft_backends REPLACE "^.*:" "")

macro(weft_find_backends)
  foreach(backend IN LISTS weft_backends)
    string(TOUPPER ${backend} upper)
    if(WEFT_${upper})
      cmake_language(CALL weft_find_${backend})
    endif()
  endforeach()
endmacro()

# Keeps in `list` the sources of each back end as it is built, and adds the table of them all. What
# they need goes to the target `headers` and the list `libraries`.
function(weft_add_backends list headers libraries)
  set(declarations "")
  set(entries "")
  foreach(backend IN LISTS weft_backends)
    string(TOUPPER ${backend} upper)
    string(APPEND declarations "extern const struct backend ${backend}_backend;\n")
    string(APPEND entries "&${backend}_backend, ")
    if(weft_${backend}_found)
      set(has_backend ON)
      list(FILTER ${list} EXCLUDE REGEX "/src/device/${backend}/absent\\.c$")
      list(APPEND ${libraries} ${weft_${backend}_libraries})
      target_include_directories(${headers} SYSTEM INTERFACE ${weft_${backend}_includes})
      target_compile_definitions(${headers} INTERFACE WEFT_WITH_${upper})
    else()
      message(STATUS "Building without the ${backend} back end")
      list(FILTER ${list} EXCLUDE REGEX "/src/device/${backend}/[^/]+$")
      list(APPEND ${list} "${PROJECT_SOURCE_DIR}/src/device/${backend}/absent.c")
    endif()
  endforeach()
  if(NOT has_backend)
    list(JOIN weft_backends ", " names)
    message(FATAL_ERROR "Weft needs a back end, and each is off or lacks its headers: ${names}.")
  endif()
  set(table "${PROJECT_BINARY_DIR}/embedded/backend_table.c")
  file(CONFIGURE OUTPUT "${table}" CONTENT [[
#include "device/backend.h"

@declarations@
const struct backend *const backend_table[MAX_BACKENDS + 1] = {@entries@};
]] @ONLY)
  set(${list} ${${list}} "${table}" PARENT_SCOPE)
  set(${libraries} ${${libraries}} PARENT_SCOPE)
endfunction()
