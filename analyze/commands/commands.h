/* What `lrec analyze` can do. argv[0] is the command's own name. */
#pragma once

#include "analyze/replay/pass.h"

#define DEFAULT_INPUT "lrec.data"
#define EXPORT_SUMMARY "the trace for KernelShark, Perfetto, pprof, flame graphs or SQL"

/* Runs one pass over one trace, with the options that all reports share. */
enum exit_status report_command(const struct pass *pass, int argc, char **argv);

/* Does the work in place of the pass, if its options ask for that. It may take many INPUTS. */
typedef bool pass_alternative(const void *state, const struct run_options *options,
			      const text_list *inputs, enum exit_status *status);
enum exit_status report_command_or(const struct pass *pass, pass_alternative *alternative, int argc,
				   char **argv);

/* These are no reports. */
enum exit_status diff_command(int argc, char **argv);
enum exit_status export_command(int argc, char **argv);
enum exit_status ft2csv_command(int argc, char **argv);
enum exit_status sql_command(int argc, char **argv);
enum exit_status top_command(int argc, char **argv);
enum exit_status watch_command(int argc, char **argv);
