# Clang, which builds the sanitizers and fuzzers, must also use GCC's standard library.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
#include <version>
#if _GLIBCXX_RELEASE < 16 || (defined(__clang__) && __clang_major__ < 22)
#error
#endif
int main() {}
]] WARPTALLY_HAS_TOOLCHAIN)
if(NOT WARPTALLY_HAS_TOOLCHAIN)
    unset(WARPTALLY_HAS_TOOLCHAIN CACHE)
    message(FATAL_ERROR "Warptally needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
        "${CMAKE_CXX_COMPILER_VERSION}. docs/install.md says how to get it; then set CXX and delete ${PROJECT_BINARY_DIR}.")
endif()
