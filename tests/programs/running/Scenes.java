import java.io.BufferedReader;
import java.io.InputStreamReader;

public class Scenes {
    static class Point { long x; }

    static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    static final RuntimeException error = new RuntimeException();
    static volatile Object kept;

    static int leaf() { return 1; }
    static void größe_計算𝒳() {}

    static long work(int times) {
        for (int i = 0; i < times; i++) leaf();
        return 0;
    }

    static void dive(int depth) throws Exception {
        Thread.sleep(10);
        if (depth > 1) dive(depth - 1);
    }

    static long recurse() throws Exception {
        long start = System.nanoTime();
        dive(10);
        return System.nanoTime() - start;
    }

    static class Worker extends Thread {
        public void run() { work(20_000); }
    }

    static long threads() throws Exception {
        Thread first = new Worker(), second = new Worker();
        first.start();
        second.start();
        first.join();
        second.join();
        return 0;
    }

    static void thrower() { throw error; }
    static void middle() { thrower(); }
    static void catcher() { try { middle(); } catch (RuntimeException caught) {} }

    static long throwMany(int times) throws Exception {
        long start = System.nanoTime();
        for (int i = 0; i < times; i++) catcher();
        long taken = System.nanoTime() - start;
        Thread.sleep(50);
        leaf();
        return taken;
    }

    static void catchInLoop() {
        for (int i = 0; i < 10; i++) {
            try { middle(); } catch (RuntimeException caught) {}
        }
    }

    static long throwInLoop() {
        for (int i = 0; i < 300; i++) catchInLoop();
        return 0;
    }

    // Recurses inside loops that grow hot, and takes a new branch late: the JVM replaces its
    // frames while they are live, in both directions.
    static long spin(int depth, boolean late) {
        long sum = 0;
        for (int i = 0; i < (depth % 5 == 0 ? 3000 : 2); i++) {
            if (depth > 0 && i < 2) sum += spin(depth - 1, late || depth == 14 && i == 1);
            sum += late ? i / 3 : i;
        }
        return sum;
    }

    static long recompile() {
        long start = System.nanoTime();
        spin(14, false);
        return System.nanoTime() - start;
    }

    static void bottomless() { bottomless(); }

    static long overflow() {
        try { bottomless(); } catch (StackOverflowError caught) {}
        return leaf();
    }

    static void inner() throws Exception {
        System.out.println("waiting");
        input.readLine();
    }

    static long outer() throws Exception {
        inner();
        return leaf();
    }

    static long objects() {
        for (int i = 0; i < 50_000; i++) kept = new Point();
        for (int i = 0; i < 50_000; i++) kept = new short[100][];
        return 0;
    }

    static long play(String scene) throws Exception {
        switch (scene) {
        case "count": return work(1000);
        case "recurse": return recurse();
        case "threads": return threads();
        case "throw": return throwMany(100);
        case "throw_compiled": return throwMany(30_000);
        case "throw_in_loop": return throwInLoop();
        case "recompile": return recompile();
        case "overflow": return overflow();
        case "middle": return outer();
        case "objects": return objects();
        case "names": größe_計算𝒳(); return 0;
        default: throw new IllegalArgumentException(scene);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;) {
            long result = play(line);
            System.out.print("done ");
            System.out.println(result);
        }
    }
}
