#!/bin/sh
# Installed as `hadoop`, `hdfs`, `yarn` and `mapred`. Apache's own scripts are not among its Maven
# artifacts; this one starts the same main classes.
set -eu
home=$(cd "$(dirname "$0")/.." && pwd)
. "$home/etc/hadoop/hadoop-env.sh"
classpath="$home/lib/hadoop.jar:$home/etc/hadoop${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}"

command="$(basename "$0") ${1:-}"
[ $# -eq 0 ] || shift
case $command in
  "hadoop fs" | "hdfs dfs") main=fs.FsShell ;;
  "hadoop jar" | "yarn jar") main=util.RunJar ;;
  *" version") main=util.VersionInfo ;;
  *" classpath") echo "$classpath"; exit ;;
  "hdfs dfsadmin") main=hdfs.tools.DFSAdmin ;;
  "hdfs fsck") main=hdfs.tools.DFSck ;;
  "hdfs getconf") main=hdfs.tools.GetConf ;;
  "hdfs namenode") main=hdfs.server.namenode.NameNode ;;
  "yarn application" | "yarn applicationattempt" | "yarn container")
    main=yarn.client.cli.ApplicationCLI
    set -- "${command#yarn }" "$@" ;;
  "yarn logs") main=yarn.client.cli.LogsCLI ;;
  "yarn node") main=yarn.client.cli.NodeCLI ;;
  "mapred job" | "hadoop job") main=mapred.JobClient ;;
  "mapred streaming")
    main=util.RunJar
    set -- "$home"/share/hadoop/tools/lib/hadoop-streaming-*.jar "$@" ;;
  *)
    echo "error: this Hadoop has no \`$command\`. It has: hadoop fs|jar|version|classpath," \
      "hdfs dfs|dfsadmin|fsck|getconf, yarn application|container|logs|node, mapred job|streaming." >&2
    exit 2 ;;
esac
exec "$JAVA_HOME/bin/java" $JVM_FLAGS ${HADOOP_CLIENT_OPTS:-} -cp "$classpath" \
  "org.apache.hadoop.$main" "$@"
