# Gives idx::idx to FetchContent and add_subdirectory. Meson builds the project itself.
cmake_minimum_required(VERSION 4.4)
project(idx LANGUAGES CXX)

include(cmake/idx-target.cmake)
idx_add_target("${CMAKE_CURRENT_SOURCE_DIR}/include")
