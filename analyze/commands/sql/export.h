/* The part of `export` that writes the tables of any number of traces for a database. */
#pragma once

#include "analyze/commands/sql/load.h"

/* Both write to the output that the request's options name. */
enum exit_status export_to_sqlite(const struct load_request *request);
enum exit_status export_to_clickhouse(const struct load_request *request);
