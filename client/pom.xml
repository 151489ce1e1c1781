<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.quorumlog</groupId>
    <artifactId>quorumlog</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>client</artifactId>
  <description>The Java producer, consumer and admin client.</description>

  <dependencies>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>proto</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.quorumlog</groupId>
      <artifactId>records</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-inprocess</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>enforce</goal>
            </goals>
            <configuration>
              <rules>
                <bannedDependencies>
                  <message>A program that uses the client must not get the broker's libraries.</message>
                  <excludes>
                    <exclude>org.rocksdb</exclude>
                    <exclude>org.apache.kafka</exclude>
                    <exclude>ch.qos.logback</exclude>
                    <exclude>dev.quorumlog:raft</exclude>
                  </excludes>
                </bannedDependencies>
              </rules>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
