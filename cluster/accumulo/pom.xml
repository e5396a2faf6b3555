<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the jars that Tables.java needs. tests/cluster/test_accumulo.py runs it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>mrjobs</groupId>
  <artifactId>accumulo-tables</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <accumulo.version>2.1.4</accumulo.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.accumulo</groupId>
      <artifactId>accumulo-minicluster</artifactId>
      <version>${accumulo.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.accumulo</groupId>
      <artifactId>accumulo-shell</artifactId>
      <version>${accumulo.version}</version>
    </dependency>
    <!-- ZooKeeper's server and Hadoop's LZ4 codec need these two, but do not bring them. -->
    <dependency>
      <groupId>io.dropwizard.metrics</groupId>
      <artifactId>metrics-core</artifactId>
      <version>4.2.25</version>
    </dependency>
    <dependency>
      <groupId>org.lz4</groupId>
      <artifactId>lz4-java</artifactId>
      <version>1.8.0</version>
    </dependency>
    <!-- Hadoop's own zstd codec needs a native library. JavaCodecs.java uses this instead. -->
    <dependency>
      <groupId>com.github.luben</groupId>
      <artifactId>zstd-jni</artifactId>
      <version>1.5.6-9</version>
    </dependency>
  </dependencies>
</project>
