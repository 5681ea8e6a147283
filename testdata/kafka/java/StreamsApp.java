import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.SlidingWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.state.Stores;

/**
 * Runs joins, windows and aggregations of Kafka Streams over invented orders, until they are idle.
 *
 * <p>Arguments: a broker's address, and a folder for the state.
 */
public class StreamsApp {
    static final Duration WINDOW = Duration.ofSeconds(10);

    public static void main(String[] arguments) throws Exception {
        Map<String, Object> broker = Map.of("bootstrap.servers", arguments[0]);
        try (Admin admin = Admin.create(broker)) {
            var names = List.of("orders", "payments", "customers", "joined", "counts", "sessions", "totals", "owners");
            admin.createTopics(names.stream().map(it -> new NewTopic(it, 1, (short) 1)).toList()).all().get();
            produce(broker);
            Properties settings = new Properties();
            settings.putAll(broker);
            settings.putAll(Map.of(
                    "application.id", "shop",
                    "state.dir", arguments[1],
                    "default.key.serde", Serdes.StringSerde.class,
                    "default.value.serde", Serdes.StringSerde.class,
                    "default.dsl.store", "in_memory",
                    "processing.guarantee", "exactly_once_v2",
                    "transaction.timeout.ms", "60000",
                    "statestore.cache.max.bytes", "0",
                    "repartition.purge.interval.ms", "3600000"));
            try (KafkaStreams streams = new KafkaStreams(topology().build(), settings)) {
                streams.start();
                long before = -1, now = 0;
                while (now == 0 || now != before) {
                    Thread.sleep(4000);
                    if (streams.state() == KafkaStreams.State.ERROR) {
                        throw new IllegalStateException("the application has failed");
                    }
                    var commits = admin.listConsumerGroupOffsets("shop").partitionsToOffsetAndMetadata().get();
                    before = now;
                    now = commits.values().stream().mapToLong(it -> it.offset()).sum();
                }
            }
        }
    }

    static void produce(Map<String, Object> broker) {
        Random dice = new Random(1);
        long start = System.currentTimeMillis() - 600_000;
        try (var producer = new KafkaProducer<>(broker, new StringSerializer(), new StringSerializer())) {
            for (int number = 0; number < 600; number++) {
                String customer = "c" + dice.nextInt(40), order = "o" + dice.nextInt(200);
                String note = "x".repeat(dice.nextInt(100) == 0 ? 200 : dice.nextInt(20));
                String json = "{\"customer\":\"" + customer + "\",\"note\":\"" + note + "\"}";
                long time = start + 500L * number;
                producer.send(new ProducerRecord<>("orders", 0, time, order, json));
                producer.send(new ProducerRecord<>("payments", 0, time, "o" + dice.nextInt(200), "paid " + number));
                producer.send(new ProducerRecord<>("customers", 0, time, customer, "region-" + dice.nextInt(3)));
            }
        }
    }

    static String customerOf(String order) {
        return order.split("\"")[3];
    }

    static StreamsBuilder topology() {
        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> orders = builder.stream("orders"), payments = builder.stream("payments");
        KTable<String, String> customers = builder.table("customers",
                Materialized.as(Stores.persistentVersionedKeyValueStore("versions", WINDOW)));
        orders.outerJoin(payments, (order, payment) -> order + payment, JoinWindows.ofTimeDifferenceWithNoGrace(WINDOW))
                .to("joined");
        var byCustomer = orders.groupBy((key, order) -> customerOf(order), Grouped.with(Serdes.String(), Serdes.String()));
        byCustomer.windowedBy(TimeWindows.ofSizeWithNoGrace(WINDOW)).count()
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream()
                .to("counts", Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, WINDOW.toMillis()), Serdes.Long()));
        byCustomer.windowedBy(SessionWindows.ofInactivityGapWithNoGrace(WINDOW)).reduce((first, last) -> last)
                .toStream()
                .to("sessions", Produced.keySerde(WindowedSerdes.sessionWindowedSerdeFrom(String.class)));
        byCustomer.windowedBy(SlidingWindows.ofTimeDifferenceWithNoGrace(WINDOW)).count();
        KTable<String, String> latest = orders.toTable();
        latest.groupBy((key, order) -> KeyValue.pair(customerOf(order), order))
                .aggregate(() -> 0L, (key, order, sum) -> sum + size(order), (key, order, sum) -> sum - size(order),
                        Materialized.with(Serdes.String(), Serdes.Long()))
                .toStream()
                .to("totals", Produced.valueSerde(Serdes.Long()));
        latest.join(customers, StreamsApp::customerOf, (order, region) -> region).toStream().to("owners");
        return builder;
    }

    static long size(String text) {
        return text.getBytes(StandardCharsets.UTF_8).length;
    }
}
