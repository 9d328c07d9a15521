# Written by `npuc build`.
#
#     include(path/to/model.cmake)
#     target_link_libraries(firmware PRIVATE npuc_model)
add_library(npuc_model STATIC$sources
)
target_include_directories(npuc_model PUBLIC "$${CMAKE_CURRENT_LIST_DIR}")
target_link_libraries(npuc_model PUBLIC m)
