# Finds what Weft needs. What is not installed goes into WEFT_DEPS_DIR, by scripts/install-deps.sh.

# That folder comes before the system's: its headers would hide the system's own anyway.
set(weft_from_deps HINTS "${WEFT_DEPS_DIR}/include" "${WEFT_DEPS_DIR}/lib")

# Looks for one dependency, and adds its name to `missing` when a part of it is not there.
macro(weft_find name variable header library)
  # A path in the cache can outlive its file.
  foreach(part IN ITEMS ${variable}_INCLUDE_DIR ${variable}_LIBRARY)
    if(${part} AND NOT EXISTS "${${part}}")
      unset(${part} CACHE)
    endif()
  endforeach()
  find_path(${variable}_INCLUDE_DIR ${header} ${weft_from_deps} PATH_SUFFIXES webgpu)
  if(NOT "${library}" STREQUAL "")
    find_library(${variable}_LIBRARY ${library} ${weft_from_deps})
  endif()
  if(NOT ${variable}_INCLUDE_DIR OR "${${variable}_LIBRARY}" MATCHES "-NOTFOUND$")
    list(APPEND missing ${name})
  endif()
endmacro()

macro(weft_find_all)
  set(missing "")
  set(wanted "") # worth installing, though the build does without
  weft_find_backends()
  weft_find(xxhash XXHASH xxhash.h "")
  weft_find(jansson JANSSON jansson.h jansson)
  weft_find(libzip ZIP zip.h zip)
  weft_find(dlpack DLPACK dlpack/dlpack.h "")
  # Distributions still ship a DLPack from before versioned tensors.
  if(DLPACK_INCLUDE_DIR)
    file(STRINGS "${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h" versioned REGEX "DLPACK_MAJOR_VERSION")
    if(NOT versioned AND EXISTS "${WEFT_DEPS_DIR}/include/dlpack/dlpack.h")
      set(DLPACK_INCLUDE_DIR "${WEFT_DEPS_DIR}/include" CACHE PATH "" FORCE)
    elseif(NOT versioned)
      list(APPEND missing dlpack)
    endif()
  endif()
  if(WEFT_TESTS)
    weft_find(cmocka CMOCKA cmocka.h cmocka)
  endif()
  if(WEFT_MPI AND NOT SKBUILD)
    find_program(MPI_C_COMPILER mpicc HINTS ENV MPI_HOME PATHS "${WEFT_DEPS_DIR}" PATH_SUFFIXES bin)
    if(NOT MPI_C_COMPILER AND NOT WEFT_MPI STREQUAL AUTO)
      list(APPEND missing openmpi)
    endif()
  endif()
  list(REMOVE_DUPLICATES missing)
endmacro()

function(weft_install_dependencies)
  set(ENV{CMAKE_COMMAND} "${CMAKE_COMMAND}")
  execute_process(COMMAND sh "${PROJECT_SOURCE_DIR}/scripts/install-deps.sh" "${WEFT_DEPS_DIR}" ${ARGN}
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Dependencies are missing: see the message above.")
  endif()
endfunction()

weft_find_all()
if((missing OR wanted) AND WEFT_FETCH)
  weft_install_dependencies(${missing} ${wanted})
  weft_find_all()
endif()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "Weft needs: ${missing}. Install them, or configure with -DWEFT_FETCH=ON.")
endif()

find_package(Threads REQUIRED)

if(WEFT_MPI AND MPI_C_COMPILER AND NOT SKBUILD)
  get_filename_component(mpi_programs "${MPI_C_COMPILER}" DIRECTORY)
  find_program(MPIEXEC_EXECUTABLE mpiexec HINTS "${mpi_programs}")
  find_package(MPI COMPONENTS C)
  if(NOT MPI_FOUND AND NOT WEFT_MPI STREQUAL AUTO)
    message(FATAL_ERROR "WEFT_MPI is on, but the MPI of ${MPI_C_COMPILER} does not work.")
  endif()
elseif(WEFT_MPI AND NOT SKBUILD)
  message(STATUS "No MPI was found: building without weft_mpi")
endif()

if(WEFT_PYTHON)
  if(WEFT_TESTS AND WEFT_FETCH)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tests/requirements.txt)
    execute_process(
      COMMAND sh "${PROJECT_SOURCE_DIR}/scripts/python-env.sh" "${WEFT_DEPS_DIR}"
              "${PROJECT_SOURCE_DIR}/tests/requirements.txt" ${Python_EXECUTABLE}
      OUTPUT_VARIABLE Python_EXECUTABLE OUTPUT_STRIP_TRAILING_WHITESPACE
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
