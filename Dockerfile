FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /source
COPY . .
RUN mvn --batch-mode --quiet -Dquick -Dassembly.skipAssembly=false --projects admin --also-make package \
    && mkdir /opt/quorumlog \
    && tar -xzf admin/target/quorumlog-*.tar.gz -C /opt/quorumlog --strip-components=1

FROM eclipse-temurin:17-jre
RUN useradd --uid 10001 --create-home quorumlog \
    && install -d -o quorumlog -m 700 /var/lib/quorumlog /var/lib/quorumlog-init
COPY --from=build /opt/quorumlog /opt/quorumlog
ENV PATH=/opt/quorumlog/bin:$PATH
ENV QUORUMLOG_LOG_DIRS=/var/lib/quorumlog/data
RUN quorumlog broker rehearse
USER 10001
WORKDIR /home/quorumlog
VOLUME /var/lib/quorumlog
EXPOSE 9092 9192 9292 9392
ENTRYPOINT ["quorumlog"]
CMD ["broker", "run"]
