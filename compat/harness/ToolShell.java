import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs main classes one after another. A request is a line of tab-separated fields: stdin in Base64, the class, and its
 * arguments. The answer is "exited STATUS STDOUT", with stdout in Base64.
 */
public class ToolShell {
    private static final class Exited extends Error {
        Exited() {
            super(null, null, false, false);
        }
    }

    public static void main(String[] unused) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var answers = System.out;
        for (String line; (line = requests.readLine()) != null; ) {
            var fields = line.split("\t", -1);
            var output = new ByteArrayOutputStream();
            System.setIn(new ByteArrayInputStream(Base64.getDecoder().decode(fields[0])));
            System.setOut(new PrintStream(output, true, UTF_8));
            System.err.println("$ " + String.join(" ", Arrays.copyOfRange(fields, 1, fields.length)));
            int status = run(fields[1], Arrays.copyOfRange(fields, 2, fields.length));
            System.err.print(output.toString(UTF_8));
            answers.println("exited " + status + " " + Base64.getEncoder().encodeToString(output.toByteArray()));
        }
        Runtime.getRuntime().halt(0);
    }

    private static int run(String tool, String[] arguments) throws ReflectiveOperationException {
        // The first exit counts: a tool that catches Exited goes on to exit again.
        var status = new CompletableFuture<Integer>();
        Exit.setExitProcedure((code, message) -> {
            status.complete(code);
            throw new Exited();
        });
        // The console producer, for one, flushes in a hook.
        var hooks = new ArrayList<Runnable>();
        Exit.setShutdownHookAdder((name, hook) -> hooks.add(hook));
        try {
            Class.forName(tool).getMethod("main", String[].class).invoke(null, (Object) arguments);
        } catch (InvocationTargetException thrown) {
            if (status.complete(1)) {
                thrown.getCause().printStackTrace();
            }
        }
        hooks.forEach(Runnable::run);
        return status.getNow(0);
    }
}
