<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.tailrace</groupId>
    <artifactId>tailrace-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../../pom.xml</relativePath>
  </parent>

  <artifactId>tailrace-bench-comet</artifactId>
  <name>Tailrace bench: Comet</name>
  <description>Spark's side of the benchmarks, on the newest Spark that Comet supports</description>

  <properties>
    <arrow.version>18.3.0</arrow.version>
    <netty.version>4.2.7.Final</netty.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>4.1.4</version>
    </dependency>
    <dependency>
      <groupId>org.apache.datafusion</groupId>
      <artifactId>comet-spark-spark4.1_2.13</artifactId>
      <version>1.2.0</version>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>../spark/src/main/java</sourceDirectory>
    <resources>
      <resource>
        <directory>../spark/src/main/resources</directory>
      </resource>
    </resources>
  </build>
</project>
