// The JVM's heap sampler, set to take every object. It leaves the compilers on, so it sees what is
// really allocated: not the objects that they do away with.
#include "lang/java/agent.h"

enum { FILLER_BYTES = 16 << 10, MOST_FILLERS = 1 << 16 };

static const jvmtiCapabilities needs = { .can_generate_sampled_object_alloc_events = 1,
					 .can_tag_objects = 1 };
static HOOK_THREAD_LOCAL bool has_sampled;

static struct method *describe_type(jclass class)
{
	char name[METHOD_TEXT_BYTES], *signature;

	if ((*java.tool)->GetClassSignature(java.tool, class, &signature, NULL))
		return NULL;
	java_spell_type(signature, name, sizeof(name));
	java_free(signature);

	struct method *type =
		method_intern(&(struct method_description){ LANGUAGE_JAVA, METHOD_TYPE, name });

	if (method_stands_in(type))
		return NULL;
	(*java.tool)->SetTag(java.tool, class, (jlong)type);
	return type;
}

void JNICALL allocations_on_object(jvmtiEnv *tool, JNIEnv *env, jthread thread, jobject object,
				   jclass class, jlong size)
{
	jlong tag = 0;

	has_sampled = true;
	if (java_thread.is_busy)
		return;
	if (!methods_settings()->allocations) {
		java_switch_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
		return;
	}
	(*tool)->GetTag(tool, class, &tag);

	struct method *type = tag ? (struct method *)tag : describe_type(class);

	if (type)
		method_allocated(type, size);
}

// Until two in a row are sampled.
static void fill_with(JNIEnv *env, jsize size)
{
	for (int i = 0, streak = 0; i < MOST_FILLERS && streak < 2; i++) {
		has_sampled = false;

		jbyteArray filler = (*env)->NewByteArray(env, size);

		if (java_threw(env))
			return;
		(*env)->DeleteLocalRef(env, filler);
		streak = has_sampled ? streak + 1 : 0;
	}
}

// A thread takes up a new interval only at its next sample, and that comes only once it has used
// up its allocation buffer and the old interval. Large objects may be put outside the buffer.
void allocations_catch_up(JNIEnv *env)
{
	bool was_busy = java_thread.is_busy;

	java_thread.samplings = java.samplings;
	java_thread.is_busy = true;
	if (methods_settings()->allocations) {
		fill_with(env, FILLER_BYTES);
		fill_with(env, 0);
	}
	java_thread.is_busy = was_busy;
}

bool allocations_start(JNIEnv *env, bool is_late)
{
	if ((*java.tool)->AddCapabilities(java.tool, &needs) ||
	    (*java.tool)->SetHeapSamplingInterval(java.tool, 0) ||
	    !java_switch_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true))
		return false;
	java.samplings++;
	if (is_late)
		methods_tell(
			LANGUAGE_JAVA, HOOK_WARNS,
			"a running thread's objects are seen from its next call of your code, or after some megabytes");
	else
		allocations_catch_up(env);
	return true;
}

// Only one agent at a time can have the sampler.
void allocations_stop(void)
{
	enum { USUAL_INTERVAL = 512 << 10 };
	const jvmtiCapabilities sampler = { .can_generate_sampled_object_alloc_events = 1 };

	java_switch_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
	if (!(*java.tool)->SetHeapSamplingInterval(java.tool, USUAL_INTERVAL))
		(*java.tool)->RelinquishCapabilities(java.tool, &sampler);
}
