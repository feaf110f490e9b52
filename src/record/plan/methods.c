#include "record/plan/methods.h"

#include <inttypes.h>
#include <signal.h>

#include "base/log.h"
#include "base/quote.h"
#include "base/text.h"

void methods_deinit(struct methods *methods)
{
	map_deinit(&methods->modules);
	map_deinit(&methods->by_identity);
	map_deinit(&methods->told);
	strings_deinit(&methods->identities);
	array_free(&methods->plans);
	for (size_t i = 0; i < LANGUAGE_COUNT; i++)
		free(methods->opened[i]);
	error_free(methods->refusal);
}

// A method's module is its file, or else its language.
static uint32_t module_of(struct methods *methods, const struct method_question *question)
{
	const struct interpreter *interpreter = interpreter_with_id(question->language);
	const char *path = *question->file ? question->file : interpreter ? interpreter->name : "?";
	uint32_t id = map_get_text(&methods->modules, path);

	if (id)
		return id;
	id = trace_writer_add_module(methods->writer, path, "", 0);
	map_set_text(&methods->modules,
		     trace_writer_catalog(methods->writer)->modules.items[id].path, id);
	return id;
}

static struct method_plan plan_method(struct methods *methods, struct method_question *question)
{
	if (question->role == METHOD_TYPE)
		return (struct method_plan){ captures_add_object_type(methods->captures,
								      question->name) };

	struct function function = {
		question->name,
		.module = module_of(methods, question),
		.kind = question->role == METHOD_OWN ? FUNCTION_METHOD : FUNCTION_LIBRARY_METHOD,
		.source = { *question->file ? question->file : NULL, 0, question->line },
	};
	struct method_plan plan = planner_add_method(methods->planner, &function);

	plan.wanted_values = captures_add_method(methods->captures, question->parameters);
	return plan;
}

// Every process asks for itself, and gets the same id.
void methods_serve_question(struct methods *methods, struct mailbox *mailbox)
{
	struct method_question question = mailbox->question;

	question.name[METHOD_TEXT_BYTES - 1] = 0;
	question.file[METHOD_TEXT_BYTES - 1] = 0;
	question.parameters[METHOD_TEXT_BYTES - 1] = 0;

	_cleanup_free_ char *identity =
		xasprintf("%" PRIu32 " %" PRIu32 " %zu %s%s\n%s", question.role, question.line,
			  strlen(question.name), question.name, question.file, question.parameters);
	size_t number = map_get_text(&methods->by_identity, identity);

	if (!number) {
		array_push(&methods->plans, plan_method(methods, &question));
		number = methods->plans.count;
		map_set_text(&methods->by_identity, identity, number);
		array_push(&methods->identities, take_ptr(identity));
	}
	mailbox->method_plan = methods->plans.items[number - 1];
}

static struct error *error_from(const char *text)
{
	const char *remedy = strchrnul(text, '\n');
	struct error *err = error_new("%.*s", (int)(remedy - text), text);

	return *remedy ? error_hint(err, "%s", remedy + 1) : err;
}

void methods_serve_news(struct methods *methods, pid_t pid, const struct mailbox *mailbox)
{
	const struct interpreter *interpreter = interpreter_with_id(mailbox->question.language);
	_cleanup_free_ char *text = xstrndup(mailbox->question.name, METHOD_TEXT_BYTES - 1);
	uint32_t news = mailbox->detail;

	if (news == HOOK_STARTED) {
		if (interpreter && !catalog_text(trace_writer_catalog(methods->writer), "language"))
			trace_writer_set(methods->writer, "language", "%s", interpreter->name);
		methods->started |= interpreter ? 1U << interpreter->id : 0;
		log_debug(LOG_RUNTIME, 1, "process %d runs %s", pid, text);
		return;
	}
	methods->has_refused |= news == HOOK_REFUSES;
	if (news == HOOK_REFUSES && pid && pid == methods->program && !methods->started &&
	    !methods->refusal) {
		methods->refusal =
			error_hint(error_from(text), "--language=none traces it as a C program");
		kill(pid, SIGKILL);
	} else if (!map_get_text(&methods->told, text)) {
		log_as_warning(error_from(text));
		map_set_text(&methods->told, text, true);
		array_push(&methods->identities, take_ptr(text));
	}
}

void methods_note_opened(struct methods *methods, const char *path)
{
	const struct interpreter *interpreter = interpreter_of_library(path);

	if (interpreter && !methods->opened[interpreter->id])
		methods->opened[interpreter->id] = xstrdup(path);
}

static void warn_of_no_code(const struct language_choice *choice, const char *opened)
{
	const struct interpreter *interpreter = choice->interpreter;

	if (!opened) {
		log_warning("no %s code was seen to run", interpreter->title);
		if (choice->is_named && interpreter->id == LANGUAGE_RUBY)
			log_detail("if the program embeds Ruby, start it, and use --attach");
		log_detail("to trace the program as native code, give --language=none");
		return;
	}

	_cleanup_free_ char *word = quote_shell(opened);

	log_warning("%s was not traced, as it was loaded after the program had started",
		    interpreter->title);
	if (interpreter->id == LANGUAGE_RUBY)
		log_detail("start the program, and use --attach");
	else
		log_detail("to load it at the start, set LD_PRELOAD=%s", word);
}

void methods_warn(const struct methods *methods, const struct language_choice *choice,
		  const struct pool *pool)
{
	if (choice->interpreter && !methods->started && !methods->has_refused)
		warn_of_no_code(choice, methods->opened[choice->interpreter->id]);
	if ((methods->started >> LANGUAGE_JAVA & 1) && pool->settings.methods.has_values) {
		log_warning("the arguments and results of Java's methods are not recorded");
		log_detail(
			"-A, -R, -a and if: see only those of other languages and of native code");
	}
	if (pool->lost_allocations)
		log_warning("%" PRIu64 " allocations were lost", pool->lost_allocations);
}
