import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.StringReader;
import java.util.*;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.utils.*;
import org.apache.kafka.connect.runtime.*;
import org.apache.kafka.connect.runtime.isolation.Plugins;
import org.apache.kafka.connect.runtime.standalone.StandaloneConfig;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.transforms.predicates.TopicNameMatches;
import org.apache.kafka.connect.util.ConnectorTaskId;

/** Reads connect_test.go's questions from one file, and writes Kafka Connect's answers to another. */
public class Connect {
    static final String CONVERTER = "org.apache.kafka.connect.storage.StringConverter";
    static final Map<String, String> WORKER = Map.of(
        "bootstrap.servers", "127.0.0.1:9", "offset.storage.file.filename", "unused", "plugin.discovery", "service_load",
        "key.converter", CONVERTER, "value.converter", CONVERTER);
    static final Plugins PLUGINS = new Plugins(WORKER);
    static final ConnectMetrics METRICS = new ConnectMetrics("worker", new StandaloneConfig(WORKER), Time.SYSTEM, "cluster");

    public static void main(String[] args) throws Exception {
        PLUGINS.compareAndSwapWithDelegatingLoader(); // It knows the simple names of classes.
        var json = new ObjectMapper();
        JsonNode questions = json.readTree(new File(args[0]));
        var records = new ArrayList<SinkRecord>();
        for (JsonNode r : questions.get("Records")) {
            var record = record(r.get("Topic").asText(), r.get("Value").textValue());
            r.get("Headers").forEach(h -> record.headers().add(h.get("Key").asText(), h.get("Value").textValue(), null));
            records.add(record);
        }
        var dropped = new ArrayList<List<String>>();
        for (JsonNode file : questions.get("Files")) dropped.add(droppers(file.asText(), records));
        var matched = new ArrayList<List<String>>();
        for (JsonNode pattern : questions.get("Patterns")) matched.add(matches(pattern.asText(), questions.get("Topics")));
        json.writeValue(new File(args[1]), Map.of("Dropped", dropped, "Matched", matched));
        METRICS.stop();
    }

    static SinkRecord record(String topic, String value) {
        return new SinkRecord(topic, 0, null, null, null, value, 0);
    }

    /** For each record, the alias of the transform that drops it, or "". */
    static List<String> droppers(String file, List<SinkRecord> records) throws Exception {
        var properties = new Properties();
        properties.load(new StringReader(file));
        List<TransformationStage<SinkRecord>> stages = new ConnectorConfig(PLUGINS, Utils.propsToStringMap(properties))
            .transformationStages(PLUGINS, new ConnectorTaskId("c", 0), METRICS);
        return records.stream().map(record -> stages.stream()
            .filter(stage -> stage.apply(record) == null).findFirst()
            .map(stage -> stage.transformationStageInfo().transform().alias()).orElse("")).toList();
    }

    /** The topics that match, or null if Connect refuses the pattern. */
    static List<String> matches(String pattern, JsonNode topics) {
        var predicate = new TopicNameMatches<SinkRecord>();
        var matched = new ArrayList<String>();
        try {
            predicate.configure(Map.of("pattern", pattern));
            for (JsonNode topic : topics) if (predicate.test(record(topic.asText(), null))) matched.add(topic.asText());
        } catch (ConfigException | NullPointerException e) { // Java 17 trips over some uses of &&.
            return null;
        }
        return matched;
    }
}
