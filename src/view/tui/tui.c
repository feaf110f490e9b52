// Which pane is shown, and the keys that mean the same in all of them.
#include "view/tui/tui.h"

#include "analysis/threads.h"
#include "base/text.h"
#include "view/graph_lines.h"
#include "view/info.h"
#include "view/tui/dialogs.h"

// The lines of the list of sessions, after those of the programs.
static const char *const menu[] = {
	" R  Report functions",
	" T  Replay the calls in order",
	" I  Info on the trace",
	" h  Help",
	" q  Quit",
};

// One program's part of the trace.
struct session {
	const struct call_node *root;
	struct pane *graph; // made as needed, as all panes are
};

struct screen {
	struct scene scene;
	ARRAY(struct session) sessions;
	size_t session;
	struct pane *focus, *report, *replay, *info, *list;
	struct pane *shown;
	bool is_done;
};

static void screen_deinit(struct screen *screen)
{
	array_for_each(session, &screen->sessions)
		pane_free(session->graph);
	array_free(&screen->sessions);
	pane_free(screen->focus);
	pane_free(screen->report);
	pane_free(screen->replay);
	pane_free(screen->info);
	pane_free(screen->list);
	scene_deinit(&screen->scene);
}

static void find_sessions(struct screen *screen)
{
	if (screen->sessions.count)
		return;

	const struct call_tree *tree = scene_tree(&screen->scene);

	call_tree_for_each_root(root, tree)
		array_push(&screen->sessions, (struct session){ root });
}

static void show_sessions(struct screen *screen)
{
	struct strings lines = {};

	find_sessions(screen);
	if (!screen->list) {
		array_for_each(session, &screen->sessions) {
			_cleanup_free_ char *program = stream_program_name(
				&screen->scene.selection->trace->catalog, session->root->stream);

			array_push(&lines,
				   xasprintf(" %c  Call graph for session #%zu: %s",
					     lines.count ? ' ' : 'G', lines.count + 1, program));
		}
		for (size_t i = 0; i < ARRAY_SIZE(menu); i++)
			array_push(&lines, xstrdup(menu[i]));
		screen->list = text_pane_create(&screen->scene, "Key View", lines);
	}
	screen->shown = screen->list;
}

static void show_graph(struct screen *screen)
{
	find_sessions(screen);
	if (!screen->sessions.count) {
		show_sessions(screen);
		scene_say(&screen->scene, "there are no calls%s",
			  screen->scene.selection->is_filtered ? " that pass the filters" : "");
		return;
	}

	struct session *session = &screen->sessions.items[screen->session];

	if (!session->graph)
		session->graph = graph_pane_create(&screen->scene, session->root, NO_FUNCTION);
	screen->shown = session->graph;
}

static bool is_called_in(const struct session *session, uint32_t function)
{
	for (size_t i = 1; i < session->root->size; i++) {
		if (session->root[i].function == function)
			return true;
	}
	return false;
}

// In the current session, or else in the next one that calls it.
static void show_function_graph(struct screen *screen, uint32_t function)
{
	find_sessions(screen);
	for (size_t i = 0; i < screen->sessions.count; i++) {
		size_t number = (screen->session + i) % screen->sessions.count;

		if (!is_called_in(&screen->sessions.items[number], function))
			continue;
		pane_free(screen->focus);
		screen->session = number;
		screen->shown = screen->focus = graph_pane_create(
			&screen->scene, screen->sessions.items[number].root, function);
		return;
	}
	scene_say(&screen->scene, "it is not in the call graph");
}

static void show_report(struct screen *screen)
{
	screen->shown = screen->report = screen->report ?: report_pane_create(&screen->scene);
}

static void show_function_report(struct screen *screen, uint32_t function)
{
	show_report(screen);
	report_pane_select(screen->report, function);
}

static struct pane *get_replay(struct screen *screen)
{
	return screen->replay = screen->replay ?: replay_pane_create(&screen->scene);
}

static void show_replay(struct screen *screen)
{
	screen->shown = get_replay(screen);
}

static void show_slowest_call(struct screen *screen, uint32_t function)
{
	if (replay_pane_show_slowest(get_replay(screen), function))
		show_replay(screen);
}

static void print_info(const void *trace, struct output *out)
{
	info_print(trace, out);
}

static void show_info(struct screen *screen)
{
	if (!screen->info) {
		_cleanup_free_ char *text =
			capture_output(print_info, screen->scene.selection->trace);
		struct strings lines = {};

		text_split(text, "\n", &lines);
		screen->info = text_pane_create(&screen->scene, "Info", lines);
	}
	screen->shown = screen->info;
}

static void edit(struct screen *screen, uint32_t function)
{
	scene_edit(&screen->scene, function);
}

static void start_search(struct screen *screen)
{
	_cleanup_free_ char *text = dialog_ask(screen->shown, " Search ");

	if (text)
		scene_search(&screen->scene, text);
	if (!text || !*text)
		return;
	pane_draw(screen->shown); // the box goes before a search that may be long
	pane_find(screen->shown, 1);
}

static void end_search(struct screen *screen)
{
	scene_search(&screen->scene, "");
}

static void find_next(struct screen *screen)
{
	pane_find(screen->shown, 1);
}

static void find_previous(struct screen *screen)
{
	pane_find(screen->shown, -1);
}

static void choose_fields(struct screen *screen)
{
	if (screen->shown->type->choose_fields)
		screen->shown->type->choose_fields(screen->shown);
}

static void say_position(struct screen *screen)
{
	const struct pane *pane = screen->shown;

	scene_say(&screen->scene, "line %zu of %zu in memory, top %zu, shifted by %zu",
		  pane->cursor + 1, pane->count, pane->top + 1, pane->shift);
}

static void show_help(struct screen *screen)
{
	dialog_help(screen->shown);
}

static void redraw(struct screen *screen)
{
	screen->scene.is_soiled = true;
}

static void quit(struct screen *screen)
{
	screen->is_done = true;
}

static void press(struct screen *screen, int key);

static void enter(struct screen *screen)
{
	size_t line = screen->shown->cursor;

	if (screen->shown == screen->report) {
		press(screen, 'g');
	} else if (screen->shown == screen->list && line < screen->sessions.count) {
		screen->session = line;
		show_graph(screen);
	} else if (screen->shown == screen->list) {
		press(screen, menu[line - screen->sessions.count][1]);
	}
}

static const struct binding {
	int key;
	void (*act)(struct screen *screen);
	void (*act_on)(struct screen *screen, uint32_t function); // the one at the cursor
} bindings[] = {
	{ 'G', show_graph },
	{ 'R', show_report },
	{ 'T', show_replay },
	{ 'I', show_info },
	{ 'S', show_sessions },
	{ 'g', NULL, show_function_graph },
	{ 'r', NULL, show_function_report },
	{ 't', NULL, show_slowest_call },
	{ 'O', NULL, edit },
	{ '/', start_search },
	{ '>', find_next },
	{ 'N', find_next },
	{ '<', find_previous },
	{ 'P', find_previous },
	{ PRESSED_ESCAPE, end_search },
	{ PRESSED_ENTER, enter },
	{ 'f', choose_fields },
	{ 'v', say_position },
	{ 'h', show_help },
	{ '?', show_help },
	{ CONTROL('L'), redraw },
	{ 'q', quit },
	{ PRESSED_HANGUP, quit },
};

static void press(struct screen *screen, int key)
{
	if (pane_take_key(screen->shown, key))
		return;

	uint32_t function = pane_function(screen->shown);

	for (const struct binding *binding = bindings; binding < bindings + ARRAY_SIZE(bindings);
	     binding++) {
		if (binding->key != key)
			continue;
		if (binding->act)
			binding->act(screen);
		else if (function != NO_FUNCTION)
			binding->act_on(screen, function);
		else if (key == 'r')
			show_report(screen);
		else
			scene_say(&screen->scene, "the cursor is not on a function");
	}
}

static void show_first_pane(struct screen *screen)
{
	if (screen->scene.options->report) {
		show_report(screen);
		return;
	}
	find_sessions(screen);
	if (screen->sessions.count > 1)
		show_sessions(screen);
	else
		show_graph(screen);
}

struct error *tui_check(const struct tui_options *options)
{
	uint32_t fields;

	TRY(drawing_choose_fields(options->report ? NULL : options->fields, &fields));
	TRY(report_pane_check(options));
	return terminal_check();
}

struct error *tui(struct selection *selection, const struct tui_options *options)
{
	_cleanup_(screen_deinit) struct screen screen = {
		.scene = { selection, options, selection_namesakes(selection) },
	};
	struct trace *trace = selection->trace;

	TRY(drawing_choose_fields(options->report ? NULL : options->fields,
				  &screen.scene.graph_fields));
	TRY(terminal_open(options->color));
	show_first_pane(&screen);
	if (trace_has_gaps(trace))
		scene_say(&screen.scene,
			  "calls are missing from this trace; on leaving you see why");
	while (!screen.is_done) {
		pane_draw(screen.shown);
		terminal_show(screen.scene.is_soiled);
		screen.scene.is_soiled = false;

		int key = terminal_key();

		if (key != PRESSED_NOTHING)
			free(take_ptr(screen.scene.message));
		press(&screen, key);
	}
	terminal_close();
	return NULL;
}
