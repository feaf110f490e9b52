// Keeping a thread's frames in step with its real stack, after longjmp, exceptions and switches
// between stacks. Everything here needs an acquired thread.
#pragma once

#include "runtime/state.h"

// How far a function with paired hooks may raise its stack pointer after the entry hook of a
// function inlined into it: compilers put off popping arguments, where they push any.
enum { PAIRED_SLACK = CALL_PUSHES_WORDS ? 256 : 1 };

// Forgets the open calls of a thread that has ended, or sets up a new one.
void stacks_reset(struct thread *thread);

// For a new recording: the calls that are open have no events in it. These need only the lock.
void stacks_silence(struct thread *thread);
void stacks_silence_parked(void);
// Whether any call may still return through the trampoline.
bool stacks_have_hooked_calls(void);
// When nothing is being recorded: frees the frame of a call that has returned. Needs nothing.
void stacks_drop(struct thread *thread, const struct frame *frame);

// Logs the open calls of `owner` in the stream of `thread`, as begun elsewhere.
void stacks_announce(struct thread *thread, const struct thread *owner);

// Opens a call with these contents, and logs it. NULL if there is no memory.
struct frame *stacks_push(struct thread *thread, const struct frame *contents);
// Ends the innermost call, and logs `code` for it.
void stacks_pop(struct thread *thread, uint32_t code);
// Ends every call inside `keep` in the same way. Their frames are not reused for a while, in
// case they return after all.
void stacks_abandon(struct thread *thread, struct frame *keep, uint32_t code);

// Flags the innermost call, and those that led to it by tail calls.
void stacks_flag_innermost(struct thread *thread, uint16_t flag);

// Moves the thread to the stack that holds `slot`. `bounds` may say what that stack spans.
void stacks_move_to_slot(struct thread *thread, uintptr_t slot, struct range bounds);
// The same, and ends the calls that cannot be open if a new one uses `slot`.
// Calls with paired hooks are given the benefit of `slack` bytes.
void stacks_settle(struct thread *thread, uintptr_t slot, uintptr_t slack, uint32_t code);
// Makes `frame` the innermost call. False if it is on another thread's own stack.
bool stacks_return_to(struct thread *thread, struct frame *frame);

// Moves the thread to the fiber that a hook calls `name`, or to its own stack for 0.
void stacks_move_to_name(struct thread *thread, uintptr_t name);
// These two need only the lock.
void stacks_forget_name(uintptr_t name);
void stacks_visit_saved_registers(void (*visit)(uintptr_t value));

// Whether `slot` is likely on the stack that the thread was last seen on.
bool stacks_may_hold(struct thread *thread, uintptr_t slot);
