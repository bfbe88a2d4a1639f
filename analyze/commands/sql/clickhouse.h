/* lrec's tables for ClickHouse: their schema, and rows in its TabSeparated format. */
#pragma once

#include "analyze/commands/sql/load.h"

/*
 * With a CLUSTER, each table is distributed over it, and keeps this server's share in NAME_local.
 */
/* COLUMNS, if not NULL, lists those that exist, and the others are added. Reports its errors. */
bool clickhouse_print_schema(const char *cluster, FILE *columns, FILE *file);
/* Writes FOLDER/TABLE.tsv for each table. A file's first line has the columns' names. */
enum exit_status clickhouse_write_rows(const char *folder, const struct load_request *request);
