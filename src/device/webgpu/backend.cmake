weft_declare_backend(webgpu RANK 2 HELP "Build the WebGPU back end, on wgpu-native")

# Only Linux needs a Vulkan driver: for the tests, or for programs that have no other device.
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

macro(weft_find_webgpu)
  weft_find(wgpu-native WGPU wgpu.h wgpu_native)
  weft_find(wgpu-native WEBGPU webgpu.h "")
  weft_has_vulkan_driver(has_driver)
  if((WEFT_TESTS OR (WEFT_PROGRAMS AND NOT WEFT_CPU)) AND NOT has_driver AND WEFT_FETCH)
    list(APPEND wanted lavapipe)
  endif()
  # The loader that came with lavapipe knows where that is. Linking it makes it the one that
  # wgpu-native opens, so a program needs no environment variable.
  if(EXISTS "${WEFT_DEPS_DIR}/lib/libvulkan_lvp.so" AND NOT SKBUILD)
    set(weft_vulkan_loader
        -Wl,--push-state,--no-as-needed "${WEFT_DEPS_DIR}/lib/libvulkan.so.1" -Wl,--pop-state)
  endif()
  set(weft_webgpu_found ON)
  set(weft_webgpu_includes "${WGPU_INCLUDE_DIR}" "${WEBGPU_INCLUDE_DIR}")
  set(weft_webgpu_libraries "${WGPU_LIBRARY}" ${weft_vulkan_loader})
endmacro()
