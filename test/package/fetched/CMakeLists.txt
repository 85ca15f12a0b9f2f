cmake_minimum_required(VERSION 4.4)
project(first CXX CUDA)

include(FetchContent)
FetchContent_Declare(idx GIT_REPOSITORY "${IDX_URL}" GIT_TAG main)
FetchContent_MakeAvailable(idx)

add_executable(first first.cpp)
target_link_libraries(first PRIVATE idx::idx)

add_executable(first_cuda first.cu)
target_link_libraries(first_cuda PRIVATE idx::idx)
