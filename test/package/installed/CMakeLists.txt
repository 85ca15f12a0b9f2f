cmake_minimum_required(VERSION 4.4)
project(first CXX CUDA)

find_package(idx 0.1 REQUIRED)
add_executable(first first.cpp)
target_link_libraries(first PRIVATE idx::idx)

add_executable(first_cuda first.cu)
target_link_libraries(first_cuda PRIVATE idx::idx)
