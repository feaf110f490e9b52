import java.io.BufferedReader;
import java.io.InputStreamReader;

public class Loop {
    static void leaf() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;) {
            int count = Integer.parseInt(line);
            long start = System.nanoTime();
            while (count-- > 0) leaf();
            System.out.println(System.nanoTime() - start);
        }
    }
}
