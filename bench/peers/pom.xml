<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- Flink and Spark are large and each needs a class path of its own, so the main build leaves them out. -->
  <groupId>io.tailrace</groupId>
  <artifactId>tailrace-bench-peers</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <modules>
    <module>../..</module>
    <module>comet</module>
    <module>flink</module>
    <module>spark</module>
  </modules>
</project>
