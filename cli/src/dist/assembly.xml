<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>bin</id>
  <includeBaseDirectory>false</includeBaseDirectory>

  <files>
    <file>
      <source>src/dist/bin/tailrace</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>src/dist/bin/tailrace-prepare</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>../LICENSE</source>
    </file>
    <file>
      <source>src/dist/NOTICE</source>
    </file>
    <file>
      <source>${project.build.directory}/duckdb/duckdb_jdbc-nolib.jar</source>
      <outputDirectory>lib</outputDirectory>
    </file>
    <file>
      <source>${project.build.directory}/tailrace.bash</source>
      <outputDirectory>completion</outputDirectory>
    </file>
  </files>

  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}${dashClassifier?}.jar</outputFileNameMapping>
      <excludes>
        <exclude>org.duckdb:duckdb_jdbc</exclude>
        <exclude>io.netty:netty-tcnative-boringssl-static:jar:windows-x86_64</exclude>
        <exclude>io.tailrace:tailrace-s3</exclude>
        <exclude>software.amazon.*:*</exclude>
        <exclude>org.reactivestreams:*</exclude>
      </excludes>
    </dependencySet>
    <!-- Off the class path: these are loaded only for an s3:// path. -->
    <dependencySet>
      <outputDirectory>lib/s3</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <useProjectArtifact>false</useProjectArtifact>
      <includes>
        <include>io.tailrace:tailrace-s3</include>
        <include>software.amazon.*:*</include>
        <include>org.reactivestreams:*</include>
      </includes>
    </dependencySet>
    <!-- DuckDB's libraries lie beside its classes, so that no run spends half a second unpacking one. -->
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
      <includes>
        <include>org.duckdb:duckdb_jdbc</include>
      </includes>
      <unpack>true</unpack>
      <unpackOptions>
        <includes>
          <include>libduckdb_java.so_linux_*</include>
          <include>libduckdb_java.so_macos_*</include>
        </includes>
      </unpackOptions>
    </dependencySet>
  </dependencySets>
</assembly>
