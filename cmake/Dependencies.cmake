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

# Only Linux needs a Vulkan driver, and only a build that will run here.
function(weft_has_vulkan_driver result)
  set(folders /etc /usr/share /usr/local/share "$ENV{HOME}/.local/share" "${WEFT_DEPS_DIR}/share")
  string(REPLACE ":" ";" extra "$ENV{XDG_DATA_DIRS}")
  list(APPEND folders ${extra})
  list(TRANSFORM folders APPEND "/vulkan/icd.d/*.json")
  file(GLOB manifests ${folders})
  if(manifests OR DEFINED ENV{VK_DRIVER_FILES} OR DEFINED ENV{VK_ICD_FILENAMES}
     OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

macro(weft_find_all)
  set(missing "")
  weft_find(wgpu-native WGPU wgpu.h wgpu_native)
  weft_find(wgpu-native WEBGPU webgpu.h "")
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
weft_has_vulkan_driver(has_driver)
if((WEFT_PROGRAMS OR WEFT_TESTS) AND NOT has_driver AND WEFT_FETCH)
  list(APPEND missing lavapipe)
endif()
if(missing AND WEFT_FETCH)
  weft_install_dependencies(${missing})
  weft_find_all()
endif()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "Weft needs: ${missing}. Install them, or configure with -DWEFT_FETCH=ON.")
endif()

find_package(Threads REQUIRED)

# The loader that came with lavapipe knows where that is. Linking it makes it the one that
# wgpu-native opens, so a program needs no environment variable.
if(EXISTS "${WEFT_DEPS_DIR}/lib/libvulkan_lvp.so" AND NOT SKBUILD)
  set(weft_vulkan_loader
      -Wl,--push-state,--no-as-needed "${WEFT_DEPS_DIR}/lib/libvulkan.so.1" -Wl,--pop-state)
endif()

if(WEFT_CUDA)
  find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
            PATH_SUFFIXES include)
endif()
if(WEFT_CUDA AND CUDA_INCLUDE_DIR AND EXISTS "${CUDA_INCLUDE_DIR}/cuda.h")
  set(weft_with_cuda ON)
elseif(WEFT_CUDA)
  message(STATUS "No CUDA headers were found: building without the CUDA back end")
endif()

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
