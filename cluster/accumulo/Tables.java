import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.accumulo.core.client.*;
import org.apache.accumulo.core.client.admin.*;
import org.apache.accumulo.core.client.rfile.RFile;
import org.apache.accumulo.core.client.sample.RowSampler;
import org.apache.accumulo.core.client.sample.SamplerConfiguration;
import org.apache.accumulo.core.client.security.tokens.PasswordToken;
import org.apache.accumulo.core.data.*;
import org.apache.accumulo.core.iterators.user.AgeOffFilter;
import org.apache.accumulo.core.security.*;
import org.apache.accumulo.miniclusterImpl.*;
import org.apache.hadoop.io.Text;

/**
 * Has a real Accumulo write tables, and records what it then shows of them.
 *
 * <p>Usage: {@code java -cp CLASSES Tables FOLDER}. It reads script.txt and labels.txt there.
 * Each table leaves TABLE/export/ and, for each set of authorizations, TABLE/scan-N.txt with the
 * row, family, qualifier and visibility of each cell in hex.
 */
public class Tables {
  static final String PASSWORD = "made-up";
  static final List<String> CODECS = List.of("none", "gz", "bzip2", "snappy", "lz4", "zstd");
  static final String[][] AUTHS = {{}, {"a", "c"}, {"a", "b", "c", "x y\"z"}};
  static final String[] LABELS = {"", "", "", "a", "a&b", "a&b&c", "(a|b)&c", "b|\"x y\\\"z\""};
  static final Map<String,String> CODEC_CLASSES = Map.of(
      "io.compression.codec.zstd.class", "JavaCodecs$Zstd",
      "io.compression.codec.bzip2.class", "JavaCodecs$Bzip2");

  final Path folder;
  final AccumuloClient client;
  final TableOperations tables;

  Tables(Path folder, AccumuloClient client) {
    this.folder = folder;
    this.client = client;
    this.tables = client.tableOperations();
  }

  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[0]);
    CODEC_CLASSES.forEach(System::setProperty);
    var config = new MiniAccumuloConfigImpl(folder.resolve("server").toFile(), PASSWORD);
    config.setNumTservers(1);
    config.setSystemProperties(CODEC_CLASSES);
    config.setProperty("rpc.bind.addr", "127.0.0.1");
    config.setZooKeeperStartupTime(120_000);
    var cluster = new MiniAccumuloClusterImpl(config);
    cluster.start();
    try (var client = cluster.createAccumuloClient("root", new PasswordToken(PASSWORD))) {
      client.securityOperations().changeUserAuthorizations("root", new Authorizations(AUTHS[2]));
      var made = new Tables(folder, client);
      for (String codec : CODECS) {
        made.churned(codec);
      }
      made.split();
      made.bulk();
      made.wide();
      made.defaultLabel();
      made.ageOff();
      made.shell(cluster.getClientPropsPath());
      made.looseFiles();
      made.judgeLabels();
    } finally {
      cluster.stop();
    }
  }

  /** Settings that keep every flushed file as it is, delete markers included. */
  static NewTableConfiguration uncompacted(String... settings) {
    var all = new HashMap<>(Map.of("table.compaction.major.ratio", "1000", "table.file.max", "99"));
    for (int i = 0; i < settings.length; i += 2) {
      all.put(settings[i], settings[i + 1]);
    }
    return new NewTableConfiguration().setProperties(all);
  }

  static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }

  static Mutation change(String row, String family, String qualifier, String label, long time,
      boolean delete) {
    var mutation = new Mutation(bytes(row));
    var cell = mutation.at().family(bytes(family)).qualifier(bytes(qualifier)).visibility(label)
        .timestamp(time);
    return delete ? cell.delete() : cell.put("value of " + row);
  }

  void flush(String table, List<Mutation> changes) throws Exception {
    try (var writer = client.createBatchWriter(table)) {
      writer.addMutations(changes);
    }
    tables.flush(table, null, null, true);
  }

  /** Three rounds of puts and deletes over the same cells, in tiny blocks and three groups. */
  void churned(String codec) throws Exception {
    tables.create(codec,
        uncompacted("table.file.compress.type", codec, "table.file.compress.blocksize", "300",
            "table.file.compress.blocksize.index", "150")
            .setLocalityGroups(Map.of("first", Set.of(new Text("family0"), new Text("family1")),
                "unused", Set.of(new Text("nothing")))));
    long[] times = {-5, 0, 7, 7, 300, 1_700_000_000_000L, Long.MIN_VALUE + 1, Long.MAX_VALUE};
    var luck = new Random(codec.hashCode());
    for (int round = 0; round < 3; round++) {
      var changes = new ArrayList<Mutation>();
      for (int i = 0; i < 1500; i++) {
        int cell = luck.nextInt(1200);
        String family = cell % 97 == 0 ? "\u0000\u00ff\\ :\t" + cell : "family" + cell % 4;
        String qualifier = cell % 89 == 0 ? "" : "qualifier" + cell / 3;
        changes.add(change("row" + cell % 40, family, qualifier, LABELS[cell % 7 + cell % 2],
            times[luck.nextInt(times.length)], luck.nextInt(5) < 2));
      }
      flush(codec, changes);
    }
    record(codec);
  }

  /** Tablets that share a file, in which some rows are stale because one tablet moved on. */
  void split() throws Exception {
    tables.create("split", uncompacted());
    var puts = new ArrayList<Mutation>();
    var deletes = new ArrayList<Mutation>();
    for (int row = 10; row < 50; row++) {
      puts.add(change("r" + row, "f", "q" + row, "", 1, false));
      if (row > 20 && row <= 30) {
        deletes.add(change("r" + row, "f", "q" + row, "", 2, true));
      }
    }
    flush("split", puts);
    tables.addSplits("split",
        new TreeSet<>(List.of(new Text("r20"), new Text("r30"), new Text("r40;<"))));
    flush("split", deletes);
    tables.compact("split", new Text("r20"), new Text("r30"), true, true);
    // The way that the docs give: a clone uses the files in the first table's folder.
    tables.clone("split", "clone", true, Map.of(), Set.of());
    record("split");
    record("clone");
  }

  /** An imported file whose own timestamps the table replaces. */
  void bulk() throws Exception {
    tables.create("bulk", uncompacted());
    flush("bulk", List.of(change("r", "f", "imported after delete", "", 500, true),
        change("r", "f", "deleted by import", "", 500, false)));
    Path source = Files.createDirectory(folder.resolve("to-import"));
    try (var file = RFile.newWriter().to(source.resolve("new.rf").toString()).build()) {
      var marker = new Key("r", "f", "deleted by import", 1);
      marker.setDeleted(true);
      file.append(marker, new Value());
      file.append(new Key("r", "f", "imported after delete", 1), new Value("v"));
    }
    tables.importDirectory(source.toString()).to("bulk").tableTime(true).load();
    record("bulk");
  }

  /** Too many families to list, a sample, a bloom filter, and values of many codec buffers. */
  void wide() throws Exception {
    tables.create("wide", uncompacted("table.bloom.enabled", "true").enableSampling(
        new SamplerConfiguration(RowSampler.class).addOption("hasher", "murmur3_32")
            .addOption("modulus", "3")));
    var luck = new Random(1);
    for (String codec : CODECS) {
      tables.setProperty("wide", "table.file.compress.type", codec);
      // A tablet reads its settings afresh when it is loaded.
      tables.offline("wide", true);
      tables.online("wide", true);
      var changes = new ArrayList<Mutation>();
      for (int i = 0; i < 1500; i++) {
        changes.add(change("r" + i % 50, codec + i, "q".repeat(i % 300), "", 1, false));
      }
      byte[] value = new byte[1_300_000];
      luck.nextBytes(value);
      changes.add(new Mutation("r25").at().family("big").qualifier(codec).put(value));
      flush("wide", changes);
    }
    record("wide");
  }

  void defaultLabel() throws Exception {
    tables.create("labelled", uncompacted("table.security.scan.visibility.default", "b"));
    flush("labelled", List.of(change("r", "f", "no label", "", 1, false),
        change("r", "g", "own label", "a", 1, false)));
    record("labelled");
  }

  void ageOff() throws Exception {
    tables.create("ageoff", uncompacted());
    flush("ageoff", List.of(change("r", "f", "old", "", 1, false)));
    var filter = new IteratorSetting(10, AgeOffFilter.class);
    AgeOffFilter.setTTL(filter, 1000L);
    tables.attachIterator("ageoff", filter);
    record("ageoff");
  }

  /** Runs script.txt, which fills the table "script", then has the shell scan it. */
  void shell(String clientProperties) throws Exception {
    Path commands = folder.resolve("commands.txt");
    Files.writeString(commands, Files.readString(folder.resolve("script.txt")) + "scan -np\n"
        + "scan -np -o " + folder.resolve("shell-scan.txt") + "\n"
        + "scan -np -st -o " + folder.resolve("shell-scan-st.txt") + "\nexit\n");
    new ProcessBuilder(ProcessHandle.current().info().command().orElseThrow(),
        "-Duser.home=" + folder, "-cp", System.getProperty("java.class.path"),
        "org.apache.accumulo.shell.Shell", "--config-file", clientProperties, "-fv",
        commands.toString()).redirectOutput(folder.resolve("shell-session.txt").toFile())
        .redirectError(ProcessBuilder.Redirect.INHERIT).start().waitFor();
    tables.flush("script", null, null, true);
    record("script");
  }

  /** Files that belong to no table: one with no entries, and an encrypted one. */
  void looseFiles() throws Exception {
    RFile.newWriter().to(folder.resolve("empty.rf").toString()).build().close();
    Path key = Files.writeString(folder.resolve("key"), "sixteen byte key");
    var settings = Map.of("instance.crypto.opts.factory",
        "org.apache.accumulo.core.spi.crypto.GenericCryptoServiceFactory",
        "general.custom.crypto.service", "org.apache.accumulo.core.spi.crypto.AESCryptoService",
        "general.custom.crypto.key.uri", key.toString());
    try (var file = RFile.newWriter().to(folder.resolve("encrypted.rf").toString())
        .withTableProperties(settings).build()) {
      file.append(new Key("r", "f", "q"), new Value("v"));
    }
  }

  /** Writes true, false or invalid for each line of labels.txt, given the authorizations a, c. */
  void judgeLabels() throws Exception {
    var judge = new VisibilityEvaluator(new Authorizations(AUTHS[1]));
    var verdicts = new ArrayList<String>();
    for (String label : Files.readAllLines(folder.resolve("labels.txt"))) {
      try {
        verdicts.add("" + judge.evaluate(new ColumnVisibility(label.getBytes(UTF_8))));
      } catch (IllegalArgumentException invalid) {
        verdicts.add("invalid");
      }
    }
    Files.write(folder.resolve("verdicts.txt"), verdicts);
  }

  /** Scans the table, then exports it and copies its files as distcp would. */
  void record(String table) throws Exception {
    Path own = Files.createDirectories(folder.resolve(table));
    var hex = HexFormat.of();
    for (int i = 0; i < AUTHS.length; i++) {
      var lines = new ArrayList<String>();
      try (var scanner = client.createScanner(table, new Authorizations(AUTHS[i]))) {
        scanner.forEach((key, value) -> lines.add(String.join(",",
            hex.formatHex(key.getRowData().toArray()),
            hex.formatHex(key.getColumnFamilyData().toArray()),
            hex.formatHex(key.getColumnQualifierData().toArray()),
            hex.formatHex(key.getColumnVisibilityData().toArray()))));
      }
      Files.write(own.resolve("scan-" + i + ".txt"), lines);
    }
    Path export = own.resolve("export");
    tables.offline(table, true);
    tables.exportTable(table, export.toString());
    for (String location : Files.readAllLines(export.resolve("distcp.txt"))) {
      Path file = Path.of(URI.create(location));
      if (!file.startsWith(export)) {
        Files.copy(file, export.resolve(file.getFileName()));
      }
    }
  }
}
