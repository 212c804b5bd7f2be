// Cubins and PTX with their source attached, as a last line that PTX takes for a comment.
#include <elf.h>

#include <sstream>

#include "state.h"

static const string kMark = "\n//double ";

string digest(const string &bytes) { return to_string(std::hash<string>()(bytes)); }

std::vector<Entry> entries_of(const string &ptx) {
  std::vector<Entry> entries;
  std::istringstream lines(ptx);
  bool signature = false;
  for (string line; getline(lines, line);) {
    char name[256];
    int n, bits;
    const char *text = line.c_str();
    if (sscanf(text, ".visible .entry %255[^(]", name) == 1) entries.push_back({name}), signature = true;
    else if (entries.empty()) continue;
    else if (line == "{") signature = false;
    else if (signature && line.starts_with("\t.param")) entries.back().parameters++;
    else if (sscanf(text, ".maxntid %d", &n) == 1) entries.back().max_threads = n;
    else if (sscanf(text, " .shared .align %*d .b8 %*[^[][%d]", &n) == 1) entries.back().shared += n;
    else if (sscanf(text, " .shared .align %*d .%*c%d", &bits) == 1) entries.back().shared += bits / 8;
  }
  return entries;
}

string attach(const string &code, const Attachment &attachment) {
  std::ostringstream fields;
  fields << attachment.fmad << ' ' << attachment.entries.size() << ' ';
  for (auto &e : attachment.entries) fields << e.name << ' ' << e.parameters << ' ' << e.max_threads << ' ' << e.shared << ' ';
  for (unsigned char c : attachment.source) fields << char('a' + c / 16) << char('a' + c % 16);
  return code + kMark + digest(code + fields.str()) + ' ' + fields.str() + '\n' + '\0';
}

// cubin_size relies on the tables of headers coming last, as they do from NVRTC.
static size_t cubin_size(const Elf64_Ehdr &header) {
  return std::max(header.e_shoff + header.e_shnum * header.e_shentsize, header.e_phoff + header.e_phnum * header.e_phentsize);
}

Image read_image(const char *bytes) {
  Image image;
  image.cubin = !strncmp(bytes, ELFMAG, SELFMAG);
  int invalid = CUDA_ERROR_INVALID_IMAGE;
  const char *mark;
  if (image.cubin) {
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    REQUIRE(header.e_machine == EM_CUDA, invalid, "the ELF file is not a cubin");
    image.architecture = (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
    mark = bytes + cubin_size(header);
  } else {
    const char *target = strstr(bytes, "\n.target sm_");
    REQUIRE(target, invalid, "the image is neither a cubin nor PTX");
    image.architecture = atoi(strchr(target, '_') + 1);
    invalid = CUDA_ERROR_INVALID_PTX;
    mark = strstr(bytes, kMark.c_str());
  }
  REQUIRE(mark && !strncmp(mark, kMark.c_str(), kMark.size()), invalid, "the image is cut short, or not from the double's NVRTC");
  image.code.assign(bytes, mark);

  std::istringstream trailer(mark + kMark.size());
  string sum, line, letters;
  getline(trailer >> sum >> std::ws, line);
  REQUIRE(sum == digest(image.code + line), invalid, "the image is damaged");
  REQUIRE(trailer.get() == EOF, invalid, "the image does not end with its NUL");

  std::istringstream fields(line);
  Attachment &attachment = image.attachment;
  size_t count;
  fields >> attachment.fmad >> count;
  attachment.entries.resize(count);
  for (auto &e : attachment.entries) fields >> e.name >> e.parameters >> e.max_threads >> e.shared;
  fields >> letters;
  for (size_t i = 0; i < letters.size(); i += 2) attachment.source += char((letters[i] - 'a') * 16 + letters[i + 1] - 'a');
  return image;
}
