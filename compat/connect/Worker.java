import java.util.Arrays;
import java.util.stream.Collectors;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** Kafka's distributed worker, which also prints where it listens. Arguments are its settings as KEY=VALUE. */
public class Worker {
    public static void main(String[] arguments) {
        var settings = Arrays.stream(arguments)
                .map(argument -> argument.split("=", 2))
                .collect(Collectors.toMap(setting -> setting[0], setting -> setting[1]));
        var connect = new ConnectDistributed().startConnect(settings);
        System.out.println("listening on " + connect.rest().serverUrl());
        connect.awaitStop();
    }
}
