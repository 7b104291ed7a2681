add_layer(warptally_steps
    host_steps.cpp
    kernel_period.cpp
    period.cpp
    steady.cpp
    step_markers.cpp
    step_windows.cpp
    windows.cpp
)
target_link_libraries(warptally_steps PUBLIC warptally_attribution)
