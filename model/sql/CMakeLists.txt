add_layer(warptally_sql
    examples.cpp
    label_order.cpp
    query.cpp
    sql_tables.cpp
    virtual_table.cpp
)
target_link_libraries(warptally_sql PUBLIC warptally_analysis PRIVATE SQLite3::SQLite3)
