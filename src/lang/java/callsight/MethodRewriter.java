package callsight;

import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * Puts hooks into one method. In effect:
 *
 * <pre>
 * int token = enter(method, how);
 * try {
 *     int inner = call(list, ADD, token); list.add(x); leave(inner);
 *     try { ... } catch (Exception e) { caught(token); ... }
 * } finally {
 *     leave(token);
 * }
 * </pre>
 *
 * <p>It adds no branch, so no class has to be loaded to work out a stack map. The new variables
 * come after the method's own, whose numbers appear in the messages of NullPointerException.
 */
final class MethodRewriter implements Opcodes {
    static final String HOOKS = "java/lang/CallsightHooks";

    private static final int EXTRA_STACK = 3;
    private static final List<String> ROOTS =
            List.of("java/lang/Object", "java/lang/Enum", "java/lang/Record");

    private final MethodNode method;
    private final InsnList code;
    private final int version;
    private final Callees callees;
    private final int token;

    MethodRewriter(MethodNode method, int version, Callees callees) {
        this.method = method;
        this.code = method.instructions;
        this.version = version;
        this.callees = callees;
        this.token = method.maxLocals;
    }

    /** Whether it is a call that the compiler adds to a constructor, and that does nothing. */
    static boolean isRoot(MethodInsnNode call) {
        return call.name.equals("<init>") && ROOTS.contains(call.owner);
    }

    /** Gives null if the class was compiled without line numbers. */
    static LineNumberNode firstLine(MethodNode method) {
        AbstractInsnNode first = method.instructions.getFirst();

        while (first != null && first.getType() != AbstractInsnNode.LINE) {
            first = first.getNext();
        }
        return (LineNumberNode) first;
    }

    private static MethodInsnNode hook(String name, String descriptor) {
        return new MethodInsnNode(INVOKESTATIC, HOOKS, name, descriptor, false);
    }

    private static InsnList passToken(String name, int variable) {
        InsnList list = new InsnList();

        list.add(new VarInsnNode(ILOAD, variable));
        list.add(hook(name, "(I)V"));
        return list;
    }

    void rewrite(long word, int given, List<MethodInsnNode> calls) {
        boolean isConstructor = method.name.equals("<init>");
        MethodInsnNode delegation = isConstructor ? Constructors.findDelegation(method) : null;
        int how = given;

        method.maxLocals++;
        method.maxStack += EXTRA_STACK;
        if (isConstructor && (delegation == null || !isRoot(delegation))) {
            // It may end unseen, and the thread would then stay excluded.
            how = how & ~CallsightHooks.EXCLUDES | CallsightHooks.DELEGATES;
        }
        addTokenToFrames();
        if ((how & CallsightHooks.EXCLUDES) == 0) {
            hookHandlers();
        }
        for (MethodInsnNode call : calls) {
            hookCall(call);
        }
        if (delegation != null && !isRoot(delegation)) {
            code.insert(delegation, passToken("delegated", token));
        }
        hookExits(delegation, !isConstructor || delegation != null);
        hookEntry(word, how);
    }

    // calls.c knows the length of this.
    private void hookEntry(long word, int how) {
        InsnList entry = new InsnList();
        LineNumberNode first = firstLine(method);

        if (first != null) {
            LabelNode start = new LabelNode();

            entry.add(start);
            entry.add(new LineNumberNode(first.line, start));
        }
        entry.add(new LdcInsnNode(word));
        entry.add(new IntInsnNode(BIPUSH, how));
        entry.add(hook("enter", "(JI)I"));
        entry.add(new VarInsnNode(ISTORE, token));
        code.insert(entry);
    }

    private void addToken(List<Object> locals) {
        int used = 0;

        for (Object type : locals) {
            used += LONG.equals(type) || DOUBLE.equals(type) ? 2 : 1;
        }
        for (; used < token; used++) {
            locals.add(TOP);
        }
        locals.add(INTEGER);
    }

    private void addTokenToFrames() {
        for (AbstractInsnNode each = code.getFirst(); each != null; each = each.getNext()) {
            if (each.getType() == AbstractInsnNode.FRAME) {
                addToken(((FrameNode) each).local);
            }
        }
    }

    // The handler of `synchronized` or `finally` covers its own first instructions. A hook among
    // those could throw for ever, and the compilers would refuse the method. A frame names an
    // uninitialized object by the label before its `new`, so nothing may come between those.
    private AbstractInsnNode placeInHandler(LabelNode handler) {
        AbstractInsnNode place = handler;

        for (TryCatchBlockNode block : method.tryCatchBlocks) {
            if (block.handler == handler && code.indexOf(block.start) <= code.indexOf(handler)
                    && code.indexOf(block.end) > code.indexOf(place)) {
                place = block.end;
            }
        }
        while (place != null && (place.getOpcode() < 0 || place.getOpcode() == NEW)) {
            place = place.getNext();
        }
        return place;
    }

    private void hookHandlers() {
        List<AbstractInsnNode> places = new ArrayList<>();

        for (TryCatchBlockNode block : method.tryCatchBlocks) {
            AbstractInsnNode place = placeInHandler(block.handler);

            if (place != null && !places.contains(place)) {
                places.add(place);
            }
        }
        for (AbstractInsnNode place : places) {
            code.insertBefore(place, passToken("caught", token));
        }
    }

    private void hookCall(MethodInsnNode call) {
        boolean hasReceiver = call.getOpcode() == INVOKEVIRTUAL
                || call.getOpcode() == INVOKEINTERFACE;

        // Before Java 5 there was no way to name a class.
        if (!hasReceiver && version < V1_5) {
            return;
        }

        int inner = token + 1;
        int unused = inner + 1;
        int callee = callees.numberOf(call.owner, call.name, call.desc);
        InsnList before = new InsnList();
        InsnList reload = new InsnList();

        if (hasReceiver) {
            for (Type type : Type.getArgumentTypes(call.desc)) {
                before.insert(new VarInsnNode(type.getOpcode(ISTORE), unused));
                reload.add(new VarInsnNode(type.getOpcode(ILOAD), unused));
                unused += type.getSize();
            }
            before.add(new InsnNode(DUP));
        } else {
            before.add(new LdcInsnNode(Type.getObjectType(call.owner)));
        }
        before.add(callee <= Short.MAX_VALUE ? new IntInsnNode(SIPUSH, callee)
                : new LdcInsnNode(callee));
        before.add(new VarInsnNode(ILOAD, token));
        before.add(hasReceiver ? hook("call", "(Ljava/lang/Object;II)I")
                : hook("callExactly", "(Ljava/lang/Class;II)I"));
        before.add(new VarInsnNode(ISTORE, inner));
        before.add(reload);
        code.insertBefore(call, before);
        code.insert(call, passToken("leave", inner));
        method.maxLocals = Math.max(method.maxLocals, unused);
    }

    private void cover(LabelNode start, LabelNode end, LabelNode handler) {
        AbstractInsnNode first = start;

        while (first != end && first.getOpcode() < 0) {
            first = first.getNext();
        }
        if (first != end) {
            method.tryCatchBlocks.add(new TryCatchBlockNode(start, end, handler, null));
        }
    }

    private void addHandler(LabelNode handler, boolean isUninitialized) {
        code.add(handler);
        if (version >= V1_6) {
            Object[] stack = {"java/lang/Throwable"};
            List<Object> locals = new ArrayList<>();

            if (isUninitialized) {
                locals.add(UNINITIALIZED_THIS);
            }
            addToken(locals);
            code.add(new FrameNode(F_NEW, locals.size(), locals.toArray(), 1, stack));
        }
        code.add(passToken("leave", token));
        code.add(new InsnNode(ATHROW));
    }

    // The handlers leave out the hooks before returns, which must not run twice, and a
    // constructor's call to another, which no stack map can describe to a handler.
    private void hookExits(MethodInsnNode delegation, boolean canCatch) {
        LabelNode early = new LabelNode();
        LabelNode late = new LabelNode();
        LabelNode handler = delegation != null ? early : late;
        LabelNode start = new LabelNode();

        code.insert(start);
        for (AbstractInsnNode each = start; each != null; each = each.getNext()) {
            boolean returns = each.getOpcode() >= IRETURN && each.getOpcode() <= RETURN;

            if (returns || each == delegation) {
                LabelNode end = new LabelNode();

                code.insertBefore(each, end);
                if (returns) {
                    code.insertBefore(each, passToken("leave", token));
                }
                if (canCatch) {
                    cover(start, end, handler);
                }
                start = new LabelNode();
                code.insert(each, start);
                handler = returns ? handler : late;
            }
        }
        if (canCatch) {
            LabelNode end = new LabelNode();

            code.add(end);
            cover(start, end, handler);
            addHandler(late, false);
            if (delegation != null) {
                addHandler(early, true);
            }
        }
    }
}
