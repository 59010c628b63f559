# Runs mdlc in a CMake build, before LLVM's tablegen(). It needs CMake 3.20.
#
#   include(Mdlc.cmake)
#   mdlc_import(Toy.td GENERATED ToyCore.td)
#   mdlc_tablegen(ToyCore.td core.mdl)
#
# Inputs are relative to the current source folder, and outputs go to the current binary folder.

include_guard(GLOBAL)
cmake_policy(VERSION 3.20)
find_program(MDLC_EXECUTABLE mdlc REQUIRED)

# mdlc_import(<top.td> [GENERATED <file.td>...] [OPTIONS <argument>...])
#
# Keeps <top>_instructions.mdl in step with the target. GENERATED names the outputs of mdlc_tablegen()
# that the target includes, since the first build has yet to write them.
function(mdlc_import top)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "GENERATED;OPTIONS")
  cmake_path(ABSOLUTE_PATH top)
  cmake_path(GET top STEM LAST_ONLY stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${stem}_instructions.mdl")

  get_directory_property(folders INCLUDE_DIRECTORIES)
  list(TRANSFORM folders PREPEND "--include-dir=")
  list(TRANSFORM ARG_GENERATED PREPEND "--generated=")
  set(tblgen "")
  if(TARGET "${LLVM_TABLEGEN_EXE}")
    set(tblgen "--tblgen=$<TARGET_FILE:${LLVM_TABLEGEN_EXE}>")
  elseif(LLVM_TABLEGEN_EXE)
    set(tblgen "--tblgen=${LLVM_TABLEGEN_EXE}")
  endif()

  add_custom_command(OUTPUT "${output}"
    COMMAND "${MDLC_EXECUTABLE}" import "${top}" --instructions-only --force
            -o "${CMAKE_CURRENT_BINARY_DIR}" --depfile "${output}.d"
            ${folders} ${tblgen} ${ARG_GENERATED} ${ARG_OPTIONS}
    DEPENDS "${top}" "${MDLC_EXECUTABLE}" ${LLVM_TABLEGEN_TARGET}
    DEPFILE "${output}.d"
    COMMENT "Importing ${stem}_instructions.mdl"
    VERBATIM)
  # Its own target keeps two descriptions from running the import at once.
  string(MAKE_C_IDENTIFIER "mdlc_${stem}_instructions" target)
  add_custom_target(${target} DEPENDS "${output}")
  set(MDLC_DEPENDS ${MDLC_DEPENDS} ${target} "${output}" PARENT_SCOPE)
endfunction()

# mdlc_tablegen(<output.td> <description.mdl> [OPTIONS <argument>...])
#
# Compiles a description, and makes the later tablegen() calls of this folder find the output and wait
# for it. The target that builds it is mdlc_<output>, as in mdlc_ToyCore_td.
#
# The first build writes the description's lock beside it; commit that. When the target's instructions have
# changed at a rule's cost, the build stops. Then build mdlc_<output>_upgrade, which edits the description,
# and once its questions are decided, mdlc_<output>_lock.
function(mdlc_tablegen name description)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "OPTIONS")
  cmake_path(ABSOLUTE_PATH description)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  string(REGEX MATCHALL "(^|;)(-I|--import-dir)[;=]?[^;]+" folders "${ARG_OPTIONS}")
  list(FILTER folders EXCLUDE REGEX "^$")

  add_custom_command(OUTPUT "${output}"
    COMMAND "${MDLC_EXECUTABLE}" compile "${description}" --emit tablegen
            -o "${output}" --depfile "${output}.d" -I "${CMAKE_CURRENT_BINARY_DIR}" ${ARG_OPTIONS}
    DEPENDS "${description}" "${MDLC_EXECUTABLE}" ${MDLC_DEPENDS}
    DEPFILE "${output}.d"
    COMMENT "Compiling ${name}"
    VERBATIM)
  string(MAKE_C_IDENTIFIER "mdlc_${name}" target)
  add_custom_target(${target} DEPENDS "${output}")
  foreach(command upgrade lock)
    add_custom_target(${target}_${command}
      COMMAND "${MDLC_EXECUTABLE}" ${command} "${description}" -I "${CMAKE_CURRENT_BINARY_DIR}" ${folders}
      DEPENDS ${MDLC_DEPENDS}
      USES_TERMINAL
      VERBATIM)
  endforeach()
  include_directories("${CMAKE_CURRENT_BINARY_DIR}")
  set(LLVM_TARGET_DEPENDS ${LLVM_TARGET_DEPENDS} ${target} "${output}" PARENT_SCOPE)
endfunction()
