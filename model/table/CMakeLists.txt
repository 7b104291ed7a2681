add_layer(warptally_table
    activity_filter.cpp
    activity_table.cpp
    gpu_time.cpp
    pivot.cpp
    window_set.cpp
)
target_link_libraries(warptally_table PUBLIC warptally_config)
