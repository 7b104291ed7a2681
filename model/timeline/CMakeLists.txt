add_layer(warptally_timeline
    area.cpp
    highlights.cpp
    lane.cpp
    layer_intervals.cpp
    overview.cpp
    series.cpp
    slice_details.cpp
    timeline_index.cpp
)
target_link_libraries(warptally_timeline PUBLIC warptally_analysis)
