include(${PROJECT_SOURCE_DIR}/cmake/CuptiHeaders.cmake)

# The same in the build directory and under an installation prefix, so that the programs find it from bin/.
set(WARPTALLY_AGENT_DIR lib/warptally)

add_subdirectory(agent)
add_subdirectory(client)

configure_file(python/warptally_torch.py ${PROJECT_BINARY_DIR}/${WARPTALLY_AGENT_DIR}/python/warptally_torch.py COPYONLY)
install(FILES python/warptally_torch.py DESTINATION ${WARPTALLY_AGENT_DIR}/python)
