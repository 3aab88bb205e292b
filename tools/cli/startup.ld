/* Made by order-startup. Code that lies together takes fewer page faults. A stale name does no harm. */
SECTIONS { .text.start : {
*libglib-2.0.a:garray.c.o(.text)
*libglib-2.0.a:gcharset.c.o(.text)
*libglib-2.0.a:gchecksum.c.o(.text)
*libglib-2.0.a:gconvert.c.o(.text)
*libglib-2.0.a:gdir.c.o(.text)
*libglib-2.0.a:genviron.c.o(.text)
*libglib-2.0.a:gerror.c.o(.text)
*libglib-2.0.a:gfileutils.c.o(.text)
*libglib-2.0.a:ggettext.c.o(.text)
*libglib-2.0.a:ghash.c.o(.text)
*libglib-2.0.a:gkeyfile.c.o(.text)
*libglib-2.0.a:glib-init.c.o(.text)
*libglib-2.0.a:glist.c.o(.text)
*libglib-2.0.a:gmain.c.o(.text)
*libglib-2.0.a:gmem.c.o(.text)
*libglib-2.0.a:gmessages.c.o(.text)
*libglib-2.0.a:gprintf.c.o(.text)
*libglib-2.0.a:gqsort.c.o(.text)
*libglib-2.0.a:gquark.c.o(.text)
*libglib-2.0.a:grefcount.c.o(.text)
*libglib-2.0.a:gregex.c.o(.text)
*libglib-2.0.a:gsequence.c.o(.text)
*libglib-2.0.a:gslice.c.o(.text)
*libglib-2.0.a:gslist.c.o(.text)
*libglib-2.0.a:gstrfuncs.c.o(.text)
*libglib-2.0.a:gstring.c.o(.text)
*libglib-2.0.a:gstringchunk.c.o(.text)
*libglib-2.0.a:gtestutils.c.o(.text)
*libglib-2.0.a:gthread-posix.c.o(.text)
*libglib-2.0.a:gthread.c.o(.text)
*libglib-2.0.a:guniprop.c.o(.text)
*libglib-2.0.a:gutf8.c.o(.text)
*libglib-2.0.a:gutils.c.o(.text)
*libglib-2.0.a:gvariant-parser.c.o(.text)
*libglib-2.0.a:localcharset.c.o(.text)
*libcore.a:*(
.text.CounterRow_type .text.MetricRow_type .text.accept .text.accept_operator .text.account_advance .text.account_blank
.text.account_doubt .text.account_figure .text.account_set .text.account_tolerance .text.accounting_command
.text.accounting_free .text.accounting_new .text.accounting_poll .text.accounting_read .text.add .text.add_below
.text.add_counter .text.add_file .text.add_group .text.add_listed .text.add_metric .text.add_on_cores
.text.add_once.isra.0 .text.add_readings .text.add_stream .text.add_times .text.add_to .text.admit_once
.text.analyse_bindings .text.analyse_locality .text.analyse_metrics .text.analyse_plan .text.analyse_regions
.text.analyse_roofline .text.analyse_topology .text.arena_new .text.attachment_for_thread .text.attachment_free
.text.attachment_new .text.attachment_open .text.audit_free .text.audit_interval .text.audit_new .text.audit_whole_run
.text.bind_event .text.bind_set .text.binding_free .text.binding_new .text.builtin_find .text.calloc
.text.canvas_wants .text.catalog_for_host .text.catalog_free .text.catalog_free.part.0 .text.catalog_need_cpu
.text.catalog_objection .text.check_test .text.check_views.isra.0 .text.child_exec_time .text.child_fork
.text.child_free .text.child_options_setenv .text.child_peek .text.child_poll .text.child_reap .text.child_release
.text.child_state .text.clear_entry .text.clear_footnote .text.clear_row .text.close_all .text.close_collectors
.text.close_counters .text.close_from .text.close_proc .text.close_regions .text.collect_event .text.collect_name
.text.command_account_free .text.command_account_new .text.command_account_read .text.command_is_unseen
.text.command_parse .text.command_table_types .text.command_tables .text.command_text .text.compare_strings
.text.compare_times .text.compiler_add_events .text.compiler_add_set .text.compiler_add_sets .text.compiler_free
.text.compiler_new .text.count_of .text.count_source_of .text.count_tick_every .text.counting_close .text.counting_open
.text.counting_saw_nothing .text.counting_start .text.counting_stop .text.counting_tick .text.counting_wants
.text.counts_threads.isra.0 .text.cpufile_check .text.cpufile_matches .text.cpumodel_define .text.cpumodel_free
.text.cpumodel_load .text.cpumodel_meaning .text.datapath_find .text.datapath_is_shipped .text.decode_record
.text.decode_sample_id .text.define_in .text.demand_event .text.depth .text.either .text.end_interval
.text.escape_watch_check .text.escape_watch_free .text.escape_watch_new .text.escape_watch_tick .text.event_account
.text.event_attr .text.event_is_proc .text.event_traits .text.eventname_resolve .text.eventname_split
.text.eventname_split_list .text.evlist_close .text.evlist_disable .text.evlist_enable .text.evlist_is_hybrid
.text.evlist_open .text.evlist_read .text.exec_watch_escapee .text.exec_watch_free .text.exec_watch_new
.text.exec_watch_record .text.exec_watch_sees_all .text.exec_watch_tick .text.exits_free .text.expand_admit
.text.expand_alternatives .text.expand_constant .text.expand_defined .text.expand_event .text.expand_figure
.text.expand_formula .text.expand_metric .text.expand_name .text.expand_on .text.expand_peak .text.expand_plain
.text.expander_free .text.expander_new .text.experiment_clear .text.experiment_init .text.experiment_terms
.text.field_of .text.field_text .text.fill .text.find_field .text.find_next .text.find_pass .text.find_shipped
.text.fixed .text.formula_evaluate .text.formula_events .text.formula_parse .text.formula_parse_compiled
.text.formula_substitute .text.formula_walk .text.formula_write .text.free_block .text.free_detail .text.free_scope
.text.free_section .text.geometry_allows .text.geometry_read .text.grid_add_column .text.grid_take .text.group_size
.text.groups_form .text.hidden_figure_reason .text.homes_of .text.host_affinity .text.host_cpu .text.host_describe
.text.identify_cpu .text.idlist_add .text.idlist_has .text.idlist_new .text.idlist_parse .text.idlist_subtract
.text.in_steps .text.in_use .text.ini_line_at .text.ini_prose .text.inifile_check_keys .text.inifile_check_names
.text.inifile_find .text.inifile_free .text.inifile_load .text.inifile_parse .text.inifile_verdict .text.inputs_add
.text.inputs_add_command .text.is_identifier .text.is_listed .text.is_secret_name.part.0 .text.judge .text.kept_path
.text.launch_of_this_process .text.likwid_is_group .text.limits_raise .text.living_orphans .text.locality_clear
.text.locality_new .text.machine_free .text.machine_new .text.machine_stolen_ns .text.make_segment .text.malloc
.text.masked .text.match .text.measurement_clear .text.measurement_conclude .text.measurement_prepare
.text.measurement_run .text.memory_exit_when_exhausted .text.metric_named.isra.0 .text.metrics_with_values
.text.needs_no_samples .text.no_pmu_reason .text.node_fold .text.node_new .text.node_unavailable .text.note
.text.now_ns .text.number_in .text.open_counters .text.open_forgetter .text.open_group .text.open_kept
.text.open_observer .text.open_place .text.open_poller .text.open_proc .text.open_regions .text.open_rings_of
.text.option_integer .text.option_seconds .text.orphans_of .text.outputs_ask_for .text.outputs_check_formats
.text.outputs_check_views .text.outputs_free .text.outputs_free.part.0 .text.outputs_open .text.outputs_recording_path
.text.outputs_run_for_ever .text.outputs_write .text.own_children .text.own_library .text.page_add_grid
.text.page_add_machine .text.page_add_metrics .text.page_new .text.page_say .text.pair_hash .text.parse_binary
.text.parse_choice .text.passes_deal .text.passes_find .text.perf_dummy_attr .text.placement_is_requested
.text.plan_add_counter .text.plan_compile .text.plan_free .text.plan_group_size .text.plan_has_kind .text.plan_new
.text.plan_reason_index .text.pmu_free .text.pmus_free .text.pmus_read .text.printable .text.probe_event
.text.prober_free .text.prober_new .text.proc_id .text.proc_own_id .text.process_lock .text.process_unlock
.text.profile_free .text.ptracer_forget .text.put_page .text.quality_name .text.quantity_expand .text.quantity_number
.text.quantity_with_unit .text.queue_record .text.read_counters .text.read_exited .text.read_group.part.0.isra.0
.text.read_ids .text.read_leaf .text.read_proc .text.read_regions .text.read_slot .text.read_sources .text.read_start
.text.real_ioctl .text.real_map .text.real_open .text.real_read .text.realloc .text.reason_hash .text.reason_new
.text.record_at .text.recorded_formula .text.recorded_formulas .text.recording_free .text.recording_mask_secrets
.text.recording_new .text.reference_close .text.reference_open .text.reference_read .text.refuses .text.region_log_free
.text.region_offer_clear .text.region_offer_make .text.region_offer_warn .text.region_plan_free .text.region_plan_new
.text.region_reader_free .text.relief_free .text.report_add .text.report_free .text.report_new .text.report_printf
.text.resolve_name .text.ring_attach .text.ring_close .text.ring_drain .text.ring_fd .text.ring_of_event
.text.ring_open .text.ring_prepare_attr .text.ring_size .text.rollup_evaluate .text.rollup_free .text.rollup_of
.text.run_new .text.run_stat .text.scan_pairs .text.scan_urls .text.scan_word .text.scope_at .text.scope_text.isra.0
.text.search_folders .text.secrets_mask_words .text.select_ids .text.session_run_all .text.set_formula_parse
.text.set_free .text.set_load .text.set_metric .text.set_new .text.setname_load .text.signals_catch
.text.simulation_is_wanted .text.simulation_prepare .text.simulation_show_progress .text.simulation_verdict
.text.sleep_until .text.slot_release .text.sources_of .text.spares_inputs .text.split_refusal .text.start_counters
.text.start_proc .text.starts_entry .text.stop_counters .text.study_of .text.sysfile_list .text.sysfile_number
.text.sysfile_read .text.table_add_row .text.table_free .text.table_new .text.table_row .text.table_rows
.text.tally_add .text.tally_value .text.target_clear .text.target_describe .text.task_add_children .text.task_io_open
.text.task_io_read .text.text_width .text.tick_counters .text.tick_regions .text.title_text .text.tracer_close
.text.tracer_close.part.0 .text.tracer_drain .text.tracer_enable .text.tracer_join .text.tracer_open
.text.tracer_sample_where .text.tree_account_free .text.try_open .text.update_count_run .text.usage_from_rusage
.text.usage_read_io .text.usage_subtract .text.value_available .text.value_degrade .text.value_depend .text.value_exact
.text.value_text.isra.0 .text.value_unavailable .text.verified_free .text.verified_has .text.verified_load
.text.wants_switches .text.wants_tracer .text.work_is_counted .text.wrap .text.write_formula .text.write_leaf
.text.write_operand .text.write_text
) } } INSERT BEFORE .text;
