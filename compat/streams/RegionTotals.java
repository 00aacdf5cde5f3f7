import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/**
 * Joins orders to their customers' regions, and writes each region's running "COUNT SUM". It runs until stdin closes,
 * and prints "tasks COUNT" whenever a rebalance starts or ends.
 *
 * <p>Arguments are Streams settings as KEY=VALUE. With -Dstall.at=COUNT it stops for good, inside its transaction, once
 * it has written that count.
 */
public class RegionTotals {
    public static void main(String[] arguments) throws Exception {
        var settings = new Properties();
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Without a cache, every order shows in the output.
        settings.put("statestore.cache.max.bytes", 0);
        settings.put("repartition.purge.interval.ms", 100);
        for (var argument : arguments) {
            var setting = argument.split("=", 2);
            settings.put(setting[0], setting[1]);
        }
        var name = settings.getProperty("application.id");

        var builder = new StreamsBuilder();
        var totals = builder.<String, String>stream(name + "-orders")
                .selectKey((order, customerAndAmount) -> customerAndAmount.split(" ")[0])
                .join(builder.<String, String>table(name + "-customers"), (order, region) -> region + " " + order)
                .groupBy((customer, regionAndOrder) -> regionAndOrder.split(" ")[0])
                .aggregate(() -> "0 0", (region, regionAndOrder, total) -> add(total, regionAndOrder.split(" ")[2]))
                .toStream();
        totals.to(name + "-totals");
        totals.foreach((region, total) -> stallIfAsked(total));

        var streams = new KafkaStreams(builder.build(), settings);
        streams.setUncaughtExceptionHandler(error -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.setStateListener((state, before) -> {
            var threads = streams.metadataForLocalThreads().stream();
            var running = state == KafkaStreams.State.RUNNING;
            System.out.println("tasks " + (running ? threads.mapToInt(each -> each.activeTasks().size()).sum() : 0));
        });
        streams.start();
        System.in.readAllBytes();
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }

    private static String add(String total, String amount) {
        var fields = total.split(" ");
        return (Long.parseLong(fields[0]) + 1) + " " + (Long.parseLong(fields[1]) + Long.parseLong(amount));
    }

    private static void stallIfAsked(String total) {
        while (total.split(" ")[0].equals(System.getProperty("stall.at"))) {
            LockSupport.park();
        }
    }
}
