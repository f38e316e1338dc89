# A program that uses Ingot without PyTorch. See docs/guide/cpp.md.
cmake_minimum_required(VERSION 3.25)
project(histogram LANGUAGES CXX)

find_package(Ingot 0.1 REQUIRED)

# Compiling the kernels here finds their errors at build time. ShaderLibrary takes source as well.
set(library ${CMAKE_CURRENT_BINARY_DIR}/histogram.ingotlib)
add_custom_command(
  OUTPUT ${library}
  COMMAND Ingot::ingotc ${CMAKE_CURRENT_SOURCE_DIR}/histogram.metal -o ${library}
  DEPENDS histogram.metal Ingot::ingotc
  VERBATIM)

add_executable(histogram histogram.cpp ${library})
target_link_libraries(histogram PRIVATE Ingot::runtime)
target_compile_definitions(histogram PRIVATE KERNELS="${library}")
