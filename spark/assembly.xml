<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>submit</id>
  <formats>
    <format>jar</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>

  <containerDescriptorHandlers>
    <containerDescriptorHandler>
      <handlerName>metaInf-services</handlerName>
    </containerDescriptorHandler>
  </containerDescriptorHandlers>

  <dependencySets>
    <!-- What no Spark ships. A program that has the jar on its class path sees only these. -->
    <dependencySet>
      <includes>
        <include>io.tailrace:*</include>
        <include>de.siegmar:fastcsv</include>
        <include>info.picocli:picocli</include>
        <include>org.apache.arrow:arrow-c-data</include>
        <include>org.duckdb:duckdb_jdbc</include>
      </includes>
      <unpack>true</unpack>
      <unpackOptions>
        <excludes>
          <exclude>META-INF/MANIFEST.MF</exclude>
          <exclude>**/module-info.class</exclude>
          <exclude>*duckdb_java*windows*</exclude>
        </excludes>
      </unpackOptions>
    </dependencySet>
    <!-- All the rest, which only IsolatedClassLoader sees. The log is Spark's. -->
    <dependencySet>
      <outputDirectory>META-INF/tailrace/lib</outputDirectory>
      <outputFileNameMapping>${artifact.groupId}-${artifact.artifactId}${dashClassifier?}.jar</outputFileNameMapping>
      <excludes>
        <exclude>io.tailrace:*</exclude>
        <exclude>de.siegmar:fastcsv</exclude>
        <exclude>info.picocli:picocli</exclude>
        <exclude>org.apache.arrow:arrow-c-data</exclude>
        <exclude>org.duckdb:duckdb_jdbc</exclude>
        <exclude>org.slf4j:*</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>
</assembly>
