# find_package(weft) gives weft::weft; find_package(weft COMPONENTS mpi) adds weft::weft_mpi.
include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")

foreach(component IN LISTS weft_FIND_COMPONENTS)
  if(component STREQUAL mpi AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/weft_mpi-targets.cmake")
    include(CMakeFindDependencyMacro)
    find_dependency(MPI COMPONENTS C)
    include("${CMAKE_CURRENT_LIST_DIR}/weft_mpi-targets.cmake")
    set(weft_mpi_FOUND TRUE)
  elseif(weft_FIND_REQUIRED_${component})
    set(weft_FOUND FALSE)
    set(weft_NOT_FOUND_MESSAGE "This Weft was built without the component '${component}'.")
  endif()
endforeach()
