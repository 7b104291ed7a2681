add_layer(warptally_base
    checksum.cpp
    demangle.cpp
    output_directory.cpp
    output_file.cpp
    paths.cpp
    pattern.cpp
    temporary_path.cpp
    text.cpp
    time.cpp
)
target_link_libraries(warptally_base
    PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings nlohmann_json::nlohmann_json TBB::tbb
    PRIVATE PkgConfig::nettle PkgConfig::re2 ${IBERTY_LIBRARY}
)
