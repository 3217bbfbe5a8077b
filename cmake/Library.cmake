# The library, compiled once: `weft` is the shared form that exports only wf_*, and `weft_internal`
# the static form through which tests reach the layers inside.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/mpi/[^/]+$")

# src/**/NAME.EXT becomes `const char EXT_NAME[]`.
function(weft_embed list)
  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS ${ARGN})
  foreach(input IN LISTS embedded)
    string(REGEX REPLACE ".*/([^/]+)\\.([a-z]+)$" "\\2_\\1" name "${input}")
    set(output "${PROJECT_BINARY_DIR}/embedded/${name}.c")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}" "-DNAME=${name}" -P
              "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
      DEPENDS "${input}" "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
    list(APPEND ${list} "${output}")
  endforeach()
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()
weft_embed(sources src/*.wk src/*.wgsl src/*.cuh)

file(GLOB c_headers CONFIGURE_DEPENDS include/weft/*.h)
list(FILTER c_headers EXCLUDE REGEX "/mpi\\.h$")
set(weft_generated_includes "${PROJECT_BINARY_DIR}/include")
add_custom_command(
  OUTPUT "${weft_generated_includes}/weft/functions.inc"
  COMMAND "${CMAKE_COMMAND}" "-DHEADERS=${c_headers}"
          "-DOUTPUT=${weft_generated_includes}/weft/functions.inc" -P
          "${PROJECT_SOURCE_DIR}/cmake/ListFunctions.cmake"
  DEPENDS ${c_headers} "${PROJECT_SOURCE_DIR}/cmake/ListFunctions.cmake" VERBATIM)
list(APPEND sources "${weft_generated_includes}/weft/functions.inc")

add_library(weft_headers INTERFACE)
target_include_directories(weft_headers INTERFACE include src "${weft_generated_includes}")
target_include_directories(weft_headers SYSTEM INTERFACE
  "${DLPACK_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}" "${JANSSON_INCLUDE_DIR}" "${ZIP_INCLUDE_DIR}")
set(weft_libraries "${JANSSON_LIBRARY}" "${ZIP_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} m)
weft_add_backends(sources weft_headers weft_libraries)

add_library(weft_objects OBJECT ${sources})
target_link_libraries(weft_objects PRIVATE weft_headers)
target_compile_options(weft_objects PRIVATE ${weft_compile_options})

add_library(weft_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(weft_internal PUBLIC weft_headers ${weft_libraries})
target_link_options(weft_internal INTERFACE ${weft_static_link_options})

function(weft_add_shared_library name)
  add_library(${name} SHARED ${ARGN})
  add_library(weft::${name} ALIAS ${name})
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<BUILD_INTERFACE:${weft_generated_includes}>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_options(${name} PRIVATE ${weft_link_options})
  # A wheel cannot hold the links between a library's versioned names.
  if(NOT SKBUILD)
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
endfunction()

weft_add_shared_library(weft $<TARGET_OBJECTS:weft_objects>)
target_link_libraries(weft PRIVATE ${weft_libraries})

# weft_mpi sees only the public API, so it has its own copy of the helpers that it needs.
if(MPI_FOUND)
  file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c)
  weft_add_shared_library(weft_mpi ${mpi_sources} src/base/error.c src/base/memory.c src/base/shape.c)
  target_include_directories(weft_mpi PRIVATE src)
  target_link_libraries(weft_mpi PUBLIC weft MPI::MPI_C PRIVATE Threads::Threads)
endif()
