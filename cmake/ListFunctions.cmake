# Script: lists the functions that the HEADERS declare into OUTPUT, from which weft.hpp makes its own.

cmake_minimum_required(VERSION 3.21)

set(text "")
foreach(header IN LISTS HEADERS)
  file(READ "${header}" contents)
  string(APPEND text "${contents}")
endforeach()
string(REGEX REPLACE "//[^\n]*" "" text "${text}")
string(REPLACE ";" "@" text "${text}")

set(lines "// Generated from Weft's C headers, for weft.hpp.\n")

string(REGEX MATCHALL "struct wf_[a-z0-9_]+ {([ \n]*wf_array [a-z0-9_, ]+@)+[ \n]*}" results "${text}")
foreach(result IN LISTS results)
  string(REGEX MATCH "wf_[a-z0-9_]+" name "${result}")
  string(APPEND lines "WF_ARRAYS_(${name})\n")
endforeach()

set(keywords and default delete export new not or register switch template throw try union xor)
string(REGEX MATCHALL "\nWF_API [^@]*" declarations "${text}")
foreach(declaration IN LISTS declarations)
  string(REGEX MATCH "wf_([a-z0-9_]+)\\(" name "${declaration}")
  set(name ${CMAKE_MATCH_1})
  # weft::array does the owning, the slicing by format, and the copying through typed pointers.
  if(name MATCHES "^(scope_.*|keep|retain|detach|release|.*_typed)$" OR declaration MATCHES "\\.\\.\\."
     OR text MATCHES "wf_${name}_typed\\(")
    continue()
  elseif(name IN_LIST keywords)
    string(APPEND lines "WF_FUNCTION_(${name}_, wf_${name})\n")
  else()
    string(APPEND lines "WF_FUNCTION_(${name}, wf_${name})\n")
  endif()
endforeach()

file(WRITE "${OUTPUT}" "${lines}")
