include(GNUInstallDirs)

# The default component is all that a cluster node needs; `window` is the rest.
set(data ${CMAKE_INSTALL_DATADIR})
configure_file(warptally.1.in warptally.1 @ONLY)
# The build tree has the installed layout. CMake would otherwise pad their RPATH with the working directory.
set_target_properties(warptally PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS warptally)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/warptally.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES warptally.bash DESTINATION ${data}/bash-completion/completions RENAME warptally)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/schemas DESTINATION ${data}/warptally)
install(FILES copyright ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${data}/doc/warptally)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${data}/doc/warptally)

if(WARPTALLY_GUI)
    set(id org.warptally.Warptally)
    configure_file(${id}.metainfo.xml.in ${id}.metainfo.xml @ONLY)
    set_target_properties(warptally-gui PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS warptally-gui COMPONENT window)
    install(FILES warptally-gui.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT window)
    install(FILES ${id}.desktop DESTINATION ${data}/applications COMPONENT window)
    install(FILES ${id}.xml DESTINATION ${data}/mime/packages COMPONENT window)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${id}.metainfo.xml DESTINATION ${data}/metainfo COMPONENT window)
    install(FILES ${PROJECT_SOURCE_DIR}/resources/warptally.svg DESTINATION ${data}/icons/hicolor/scalable/apps
        RENAME ${id}.svg COMPONENT window)
endif()
