add_layer(warptally_config
    recipe.cpp
)
target_link_libraries(warptally_config PUBLIC warptally_trace)
