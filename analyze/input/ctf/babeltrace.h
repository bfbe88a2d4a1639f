/*
 * libbabeltrace2, loaded only when a CTF trace is opened: it brings in GLib, which would slow the
 * start for every other input. Private to this folder.
 */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "common/base.h"

#define BABELTRACE_FUNCTIONS(X)                                                                    \
	X(clock_snapshot_get_ns_from_origin)                                                       \
	X(component_sink_borrow_input_port_by_index_const)                                         \
	X(component_source_borrow_output_port_by_index_const)                                      \
	X(component_source_get_output_port_count)                                                  \
	X(current_thread_take_error)                                                               \
	X(error_borrow_cause_by_index)                                                             \
	X(error_cause_get_message)                                                                 \
	X(error_get_cause_count)                                                                   \
	X(error_release)                                                                           \
	X(event_borrow_class_const)                                                                \
	X(event_borrow_common_context_field_const)                                                 \
	X(event_borrow_payload_field_const)                                                        \
	X(event_borrow_specific_context_field_const)                                               \
	X(event_class_borrow_payload_field_class_const)                                            \
	X(event_class_borrow_stream_class_const)                                                   \
	X(event_class_get_name)                                                                    \
	X(field_array_borrow_element_field_by_index_const)                                         \
	X(field_array_get_length)                                                                  \
	X(field_borrow_class_const)                                                                \
	X(field_class_get_type)                                                                    \
	X(field_class_integer_get_field_value_range)                                               \
	X(field_class_structure_borrow_member_by_index_const)                                      \
	X(field_class_structure_borrow_member_by_name_const)                                       \
	X(field_class_structure_get_member_count)                                                  \
	X(field_class_structure_member_borrow_field_class_const)                                   \
	X(field_class_structure_member_get_name)                                                   \
	X(field_get_class_type)                                                                    \
	X(field_integer_signed_get_value)                                                          \
	X(field_integer_unsigned_get_value)                                                        \
	X(field_real_double_precision_get_value)                                                   \
	X(field_real_single_precision_get_value)                                                   \
	X(field_string_get_length)                                                                 \
	X(field_string_get_value)                                                                  \
	X(field_structure_borrow_member_field_by_index_const)                                      \
	X(field_structure_borrow_member_field_by_name_const)                                       \
	X(field_variant_borrow_selected_option_field_const)                                        \
	X(graph_add_simple_sink_component)                                                         \
	X(graph_add_source_component)                                                              \
	X(graph_connect_ports)                                                                     \
	X(get_maximal_mip_version)                                                                 \
	X(graph_create)                                                                            \
	X(graph_put_ref)                                                                           \
	X(graph_run_once)                                                                          \
	X(logging_set_global_level)                                                                \
	X(message_discarded_events_borrow_beginning_default_clock_snapshot_const)                  \
	X(message_discarded_events_borrow_end_default_clock_snapshot_const)                        \
	X(message_discarded_events_borrow_stream_const)                                            \
	X(message_discarded_events_get_count)                                                      \
	X(message_discarded_packets_borrow_beginning_default_clock_snapshot_const)                 \
	X(message_discarded_packets_borrow_end_default_clock_snapshot_const)                       \
	X(message_discarded_packets_borrow_stream_const)                                           \
	X(message_event_borrow_default_clock_snapshot_const)                                       \
	X(message_event_borrow_event_const)                                                        \
	X(message_get_type)                                                                        \
	X(message_iterator_next)                                                                   \
	X(message_packet_beginning_borrow_default_clock_snapshot_const)                            \
	X(message_packet_beginning_borrow_packet_const)                                            \
	X(message_put_ref)                                                                         \
	X(message_stream_beginning_borrow_stream_const)                                            \
	X(packet_borrow_context_field_const)                                                       \
	X(packet_borrow_stream_const)                                                              \
	X(plugin_borrow_source_component_class_by_name_const)                                      \
	X(plugin_find)                                                                             \
	X(plugin_put_ref)                                                                          \
	X(stream_borrow_class_const)                                                               \
	X(stream_borrow_trace_const)                                                               \
	X(stream_class_borrow_default_clock_class_const)                                           \
	X(stream_class_borrow_event_class_by_index_const)                                          \
	X(stream_class_borrow_event_common_context_field_class_const)                              \
	X(stream_class_discarded_events_have_default_clock_snapshots)                              \
	X(stream_class_discarded_packets_have_default_clock_snapshots)                             \
	X(stream_class_get_event_class_count)                                                      \
	X(stream_class_packets_have_beginning_default_clock_snapshot)                              \
	X(trace_borrow_class_const)                                                                \
	X(trace_borrow_environment_entry_value_by_name_const)                                      \
	X(trace_class_borrow_stream_class_by_index_const)                                          \
	X(trace_class_get_stream_class_count)                                                      \
	X(value_array_append_string_element)                                                       \
	X(value_get_type)                                                                          \
	X(value_integer_signed_get)                                                                \
	X(value_map_create)                                                                        \
	X(value_map_insert_empty_array_entry)                                                      \
	X(value_put_ref)                                                                           \
	X(value_string_get)

/* Each member is the library's function of that name, without "bt_". */
struct babeltrace {
#define DECLARE(name) __typeof__(bt_##name) *(name);
	BABELTRACE_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Reports an error that says what to install. PATH is the trace's, for the message. */
bool babeltrace_load(struct babeltrace *bt, const char *path);
/* Reports the library's latest error, and returns false. */
bool babeltrace_fail(const struct babeltrace *bt, const char *path);
